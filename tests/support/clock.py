"""Setting a database's time, by which all services go."""

from datetime import datetime


class Clock:
    """It stands still until it is set. Only later connections see it, and the defaults of columns never do."""

    def __init__(self, site, moment):
        self._site = site
        ((database,),) = site.sql("SELECT current_database()")
        site.sql(
            "CREATE TABLE test_clock AS SELECT pg_catalog.now() AS moment; GRANT SELECT ON test_clock TO PUBLIC; "
            "CREATE FUNCTION public.now() RETURNS timestamptz STABLE LANGUAGE sql AS 'SELECT moment FROM test_clock'; "
            f"ALTER DATABASE {database} SET search_path = public, pg_catalog"
        )
        self.set(moment)

    def set(self, moment):
        self.moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
        self._site.sql("UPDATE test_clock SET moment = %s", self.moment)
