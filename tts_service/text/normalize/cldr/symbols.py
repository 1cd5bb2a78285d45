"""The international symbols for units and currencies, with CLDR's keys for their names."""

from tts_service.text.wordlists import glossary, words

UNITS = glossary("""
    km Km KM = length-kilometer, m = length-meter, dm = length-decimeter, cm = length-centimeter,
    mm = length-millimeter, µm μm = length-micrometer, nm = length-nanometer, ft = length-foot,
    km² km2 = area-square-kilometer, m² m2 = area-square-meter, cm² cm2 = area-square-centimeter,
    ha = area-hectare, m³ m3 = volume-cubic-meter, cm³ cm3 = volume-cubic-centimeter,
    l L = volume-liter, dl = volume-deciliter, cl = volume-centiliter, ml mL = volume-milliliter,
    kg Kg KG = mass-kilogram, g gr = mass-gram, mg = mass-milligram, µg μg mcg = mass-microgram,
    lb lbs = mass-pound, oz = mass-ounce, h = duration-hour, min = duration-minute,
    s sec = duration-second, ms = duration-millisecond, km/h Km/h kph = speed-kilometer-per-hour,
    m/s = speed-meter-per-second, mph = speed-mile-per-hour, °C ºC °c ℃ = temperature-celsius,
    °F ºF ℉ = temperature-fahrenheit, ° º = temperature-generic, % = concentr-percent,
    ‰ = concentr-permille, W = power-watt, kW = power-kilowatt, MW = power-megawatt,
    GW = power-gigawatt, kWh kwh KWh = energy-kilowatt-hour, kcal = energy-kilocalorie,
    cal = energy-calorie, kJ = energy-kilojoule, V = electric-volt, mA = electric-milliampere,
    Hz = frequency-hertz, kHz = frequency-kilohertz, MHz = frequency-megahertz,
    GHz = frequency-gigahertz, hPa = pressure-hectopascal, mbar = pressure-millibar,
    kB KB = digital-kilobyte, MB = digital-megabyte, GB = digital-gigabyte, TB = digital-terabyte,
    Mbit Mb = digital-megabit, Gbit Gb = digital-gigabit
""")
CURRENCIES = glossary("""
    € = EUR, $ US$ U$ = USD, £ = GBP, ¥ = JPY, R$ = BRL, ₹ = INR, ₽ = RUB, ₩ = KRW, ₺ = TRY,
    ₪ = ILS, ₴ = UAH, ₡ = CRC, ₱ = PHP, ₫ = VND, ฿ = THB, ₧ = ESP, zł = PLN, Kč = CZK, MX$ = MXN
""") | {
    code: code
    for code in words("""
        AED ARS AUD BRL CAD CHF CLP CNY COP CRC CZK DKK DOP EUR GBP GTQ HKD HUF INR JPY KRW MXN NIO
        NOK NZD PEN PLN PYG RUB SEK SGD THB UAH USD UYU ZAR
    """)
}
LOWER_CASE_CURRENCIES = words("BRL CHF CZK DKK EUR GBP HKD JPY MXN NZD PLN SGD US$ USD")
"""The codes that are no word in lower case."""
