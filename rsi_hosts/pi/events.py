from rsi_hosts.pi_family.events import PiEvents

EVENTS = PiEvents
