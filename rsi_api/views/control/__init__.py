"""How admins see the queues, with their pauses and drains, and the workers."""
