import pytest

import decifra


@pytest.fixture(scope="session")
def encrypt(dispatch):
    """Return a function that encrypts a text with a syllable table and about 130 symbols."""
    defaults = {"language": "en", "year": 1650, "profile": "table", "layout": "alphabetical"}
    defaults |= {"homophones": "simple", "nulls": 0.02, "seed": 1}
    return lambda text=dispatch[:2400], **options: decifra.encrypt(text, **defaults | options)


@pytest.fixture(scope="session")
def encryption(encrypt):
    return encrypt()
