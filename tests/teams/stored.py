"""What the database holds of a team."""

import zlib


def everything(shared, team):
    """Each of its rows as text, and each of its blobs unpacked."""
    ((team_id,),) = shared.sql("SELECT id FROM teams WHERE name = %s", team.name)
    tables = shared.sql("SELECT table_name FROM information_schema.columns WHERE column_name = 'team_id'")
    query = " UNION ALL ".join(
        f"SELECT t::text FROM {name} t WHERE team_id = {team_id}" for (name,) in tables
    )
    stored = "SELECT data FROM chunks WHERE team_id = %s UNION ALL SELECT data FROM pieces WHERE team_id = %s"
    blobs = [zlib.decompress(data) for (data,) in shared.sql(stored, team_id, team_id) if data]
    return b"\n".join([*(row.encode() for (row,) in shared.sql(query)), *blobs])
