from hypothesis import example, given, settings
from hypothesis import strategies as st

from rsi_core.metering.allowance import CallBounds, CapBalance, allow

DEAR = CallBounds(
    input_tokens=4000, input_usd=0.075, usd_per_output=75e-6, wanted=64_000, ample=8192, least=64
)


def room(unspent, reserved=0, sharers=1, code="max_usd"):
    return CapBalance(code, "a cap", unspent, reserved, sharers)


@st.composite
def asks(draw):
    least, ample, wanted = sorted(draw(st.tuples(*[st.integers(1, 200_000)] * 3)))
    return CallBounds(1, draw(st.floats(0, 1)), draw(st.integers(0, 600)) / 1e6, wanted, ample, least)


rooms = st.builds(room, st.floats(-1, 20), st.just(0) | st.floats(0, 5), st.integers(1, 64))


@settings(derandomize=True, deadline=None, max_examples=200)
@given(asks(), st.lists(rooms, min_size=1, max_size=3))
@example(CallBounds(1, 0, 1e-5, 64_000, 1, 1), [room(0.00003)])
def test_a_reservation_fits_every_room_and_only_a_call_that_can_never_fit_is_refused(bounds, rooms):
    limit = allow(bounds, rooms).limit

    if limit is None:
        assert any(room.reserved for room in rooms)
    elif limit == 0:
        assert any(bounds.usd(bounds.least) > room.unspent - 1e-12 for room in rooms)
    else:
        assert bounds.least <= limit <= bounds.wanted
        assert all(bounds.usd(limit) <= room.unspent - room.reserved for room in rooms)


def test_a_call_takes_its_share_but_waits_rather_than_make_do_with_little():
    assert allow(DEAR, [room(10)]).limit == 64_000
    assert allow(DEAR, [room(2)]).limit == 25_666
    assert allow(DEAR, [room(2, sharers=2)]).limit == 12_333
    assert allow(DEAR, [room(2, sharers=8)]).limit == 8192
    assert allow(DEAR, [room(2, reserved=1.5)]).limit is None
    assert allow(DEAR, [room(0.1)]).limit == 333


def test_a_refusal_names_the_tightest_cap():
    allowance = allow(DEAR, [room(2), room(0.07, code="team")])

    assert (allowance.limit, allowance.tightest.code) == (0, "team")
