import pytest

from decifra.cleartext.dates import MONTHS, DatePart, classify_date_parts


@pytest.mark.parametrize("language", MONTHS)
def test_language_has_twelve_months(language):
    assert len(MONTHS[language].split()) == 12


@pytest.mark.parametrize(
    "date", ["1ste marts 1658", "3die Martij 1658", "4de Maij 1658", "5te Okt. 1658"]
)
def test_classify_date_parts_recognizes_danish_dates(date):
    assert classify_date_parts(date.split()) == [DatePart.DAY, DatePart.MONTH, DatePart.YEAR]
