"""What it costs to send a parcel."""

# The heaviest parcel of each band in grams, and the band's price in cents.
BANDS = [(500, 390), (2_000, 590), (10_000, 990)]
FREIGHT = 2_490


def price(grams):
    if grams < 1:
        raise ValueError("a parcel must weigh something")
    for limit, cents in BANDS:
        if grams < limit:
            return cents
    return FREIGHT
