"""How addresses are classified. Nothing here opens a connection."""

from ipaddress import ip_address, ip_network

import pytest

from rsi_core.networks import Allowed, is_public, is_public_name

INTERNAL = """
    127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.169.254 169.254.170.2
    100.64.0.1 100.100.100.200 192.0.0.192 168.63.129.16 198.18.0.1 224.0.0.251 255.255.255.255
    :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd00:ec2::254 fec0::1 ff02::1 ::127.0.0.1 2001::1 64:ff9b:1::1
    ::ffff:127.0.0.1 ::ffff:169.254.169.254 ::ffff:10.0.0.1 64:ff9b::a9fe:a9fe 2002:c0a8:101::1
"""
PUBLIC = "1.1.1.1 172.32.0.1 100.128.0.1 169.255.0.1 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::101:101 2002:101:101::"


def addresses(text):
    return [ip_address(each) for each in text.split()]


def test_loopback_link_local_metadata_and_private_addresses_are_not_public_in_any_form():
    assert [each for each in addresses(INTERNAL) if is_public(each)] == []
    assert [each for each in addresses(PUBLIC) if not is_public(each)] == []


def test_the_machines_own_networks_are_not_public_whatever_their_range():
    attached = [ip_network("1.1.1.0/24"), ip_network("2606:4700::/64")]

    assert not any(is_public(each, attached) for each in addresses("1.1.1.9 ::ffff:1.1.1.9 2606:4700::9"))


def test_one_internal_address_rules_a_host_out_unless_it_is_allowed_on_that_port():
    allowed = Allowed.parse("10.1.0.0/16, 192.168.1.5:8080,[fd00::5]:443 Git.Example.test")

    def permits(text, port):
        return allowed.permits(addresses(text), port, [])

    assert [permits("1.1.1.1 10.1.2.3", 22), permits("192.168.1.5", 8080), permits("fd00::5", 443)] == [
        True
    ] * 3
    assert [permits("1.1.1.1 10.2.0.1", 22), permits("192.168.1.5", 80), permits("fd00::5", 80)] == [
        False
    ] * 3
    assert allowed.names("git.example.test", 443)
    assert not allowed.names("example.test", 443)


@pytest.mark.parametrize("entry", ["*", "http://host", "host:0", "host:99999", "10.1.0.1/16", "all,host"])
def test_a_bad_entry_is_named(entry):
    with pytest.raises(ValueError, match="should be HOST, HOST:PORT or a network"):
        Allowed.parse(entry)


def test_only_a_name_that_the_public_dns_could_hold_is_left_to_a_proxy():
    odd = [
        "localhost",
        "localhost.",
        "a.localhost",
        "metadata.google.internal",
        "127.0.0.1.",
        "0x7f.1",
        "wiki",
    ]

    assert is_public_name("files.example.org")
    assert not any(map(is_public_name, odd))
