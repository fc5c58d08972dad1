from rsi_hosts.pi.events import PiEvents

EVENTS = PiEvents
