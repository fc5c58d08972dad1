"""Missions: what editors, judges and reflectors are asked, and how their replies are read."""
