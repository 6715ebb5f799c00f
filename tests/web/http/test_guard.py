from ipaddress import ip_network

import pytest

from crawlhouse.web.http.guard import is_allowed

PUBLIC = "93.184.216.34 2606:4700::1 ::ffff:93.184.216.34 64:ff9b::5db8:d822 2002:5db8:d822::1"
OTHERS = """0.0.0.0 127.0.0.1 10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 192.0.0.100 224.0.0.1 240.0.0.1
255.255.255.255 :: ::1 fe80::1%eth0 fec0::1 fd00::1 ff0e::1 ::ffff:127.0.0.1 ::ffff:0.0.0.0 ::10.0.0.1 64:ff9b::a00:1
64:ff9b:1::1 2002:7f00:1::1 2001::1 2001:db8::1 a.test"""


@pytest.mark.parametrize("address", PUBLIC.split())
def test_a_public_address_is_allowed(address):
    assert is_allowed(address, [])


@pytest.mark.parametrize("address", OTHERS.split())
def test_any_other_address_is_forbidden(address):
    assert not is_allowed(address, [])


def test_the_deployment_opens_only_the_networks_it_names():
    networks = [ip_network("10.1.0.0/16"), ip_network("fd00::/8")]
    verdicts = [is_allowed(address, networks) for address in ("10.1.2.3", "::ffff:10.1.2.3", "fd00::1", "10.2.0.1")]
    assert verdicts == [True, True, True, False]
