"""Units of measure, heights, durations and rates."""

import re

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import grammar
from tts_service.text.normalize.en.spelling import NUMBER, SIGN, cardinal, join, number
from tts_service.text.normalize.rules import Match, Period, RuleResult, Split, rule
from tts_service.text.wordlists import any_of, glossary, words

# A star marks where the plural's "s" goes, if not at the end.
_NAMES = glossary("""
    nm = nanometer, µm μm = micrometer, mm = millimeter, cm = centimeter, m = meter,
    km Km KM kms = kilometer, in = inch, ft = foot, yd yds = yard, mi = mile,
    sqft = square foot, sqm = square meter, ha = hectare,
    mcg µg μg = microgram, mg MG = milligram, g = gram, kg Kg KG kgs = kilogram, oz OZ = ounce,
    lb lbs LB LBS = pound, ml mL = milliliter, dl dL = deciliter, l L = liter, cc = C C,
    tsp Tsp = teaspoon, tbsp Tbsp TBSP tbs = tablespoon, qt = quart, gal = gallon,
    IU = international unit, mmol = millimole, mol = mole, cal = calorie, kcal = kilocalorie,
    ns = nanosecond, µs μs = microsecond, ms = millisecond, s sec secs = second,
    min mins Min Mins = minute, h hr hrs Hr Hrs = hour, d = day, wk wks = week, mo mos = month,
    yr yrs = year,
    mph MPH = mile* per hour, kph kmh = kilometer* per hour, mpg MPG = mile* per gallon,
    rpm = revolution* per minute, bpm BPM = beat* per minute, fps FPS = frame* per second,
    wpm = word* per minute, ppm = part* per million, psi PSI = pound* per square inch,
    kB KB kb = kilobyte, MB mb = megabyte, GB gb = gigabyte, TB tb = terabyte, PB = petabyte,
    KiB = kibibyte, MiB = mebibyte, GiB = gibibyte, Mb = megabit, Gb = gigabit,
    kbps Kbps = kilobit* per second, Mbps mbps = megabit* per second,
    Gbps gbps = gigabit* per second, MBps = megabyte* per second, px = pixel, MP = megapixel,
    Hz hz = hertz, kHz khz = kilohertz, MHz mhz = megahertz, GHz ghz = gigahertz, dB = decibel,
    V = volt, mV = millivolt, kV = kilovolt, mA = milliamp,
    mAh = milliamp hour, Ω = ohm,
    W = watt, kW kw = kilowatt, MW = megawatt, GW = gigawatt, Wh = watt hour,
    kWh kwh = kilowatt hour, MWh = megawatt hour, kJ = kilojoule, hp = horsepower,
    Nm = newton meter, kPa = kilopascal, hPa = hectopascal, mmHg = millimeter* of mercury,
    ° º = degree, °F ºF ℉ F = degree* Fahrenheit, °C ºC ℃ C = degree* Celsius,
    s² = second squared, pt pts = point, pc pcs = piece, bp bps = basis point, doz = dozen,
    mEq = milliequivalent, dpi DPI = dot* per inch, kt kts = knot
""")
_IRREGULAR = glossary("inch = inches, foot = feet")
_POWERS = glossary("² 2 sq = square, ³ 3 cu = cubic, fl = fluid")
_LENGTHS = words("mm cm m km in ft yd mi")
_LENGTH_WORDS = words("inch inches foot feet meter meters centimeters px pixels")
_TIMES = words("s sec min h hr d wk mo yr second minute hour day night week month year")
_SHARED_AMONG = words("person adult child guest room user seat serving unit")
_MEASURES = words("""
    cup teaspoon tablespoon pound ounce inch foot mile gallon pint quart liter litre acre hour stick
""")
_PLURAL_MEASURES = {_IRREGULAR.get(measure, measure + "s") for measure in _MEASURES}
_SIZES = words("x × by tall long wide high deep thick of")
_WEATHER = words("""
    temperature temperatures temp high highs low lows oven preheat bake heat fever outside weather
    feels sunny cloudy roast internal thermostat
""")
_DATA_WORDS = words("speed baud modem serial bitrate bandwidth connection")
_LONGEST_QUOTATION = 60

_UNIT = rf"(?:{any_of(_LENGTHS)}[²³23]|{any_of(_NAMES)})"
_QUANTITY = re.compile(rf"\W*{NUMBER}(?:[-–]\W?{NUMBER})?(?:{_UNIT}|[kKMx%€¢])?")
_UNIT_TOKEN = re.compile(rf"{_UNIT}(?:/.+)?")


def name(written: str, singular: bool) -> str | None:
    """The unit's name, if `written` is one."""
    if written[:-1] in _LENGTHS and written[-1] in _POWERS:
        return join(_POWERS[written[-1]], name(written[:-1], singular))
    if (spoken := _NAMES.get(written)) is None:
        return None
    if singular or spoken.endswith(("hertz", "horsepower", "dozen", "C")):
        return spoken.replace("*", "")
    if "*" in spoken:
        return spoken.replace("*", "s")
    *kind, noun = spoken.split()
    return join(*kind, _IRREGULAR.get(noun, noun + "s"))


def is_unit(token: LinkedToken) -> bool:
    if token.text == "in":
        if token.next.is_glued and token.next.text.isdecimal():
            return False  # "2-in-1"
        return token.is_glued or token.trail[:1] in (".", ",", ")") or token.next.lower in _SIZES
    if token.text in ("F", "C"):
        return not _WEATHER.isdisjoint(token.behind(6) + token.ahead(1))
    return token.text in ("sq", "cu", "fl") or _UNIT_TOKEN.fullmatch(token.text) is not None


def is_length(token: LinkedToken) -> bool:
    written = token.text.lstrip("0123456789.")
    return written in _LENGTH_WORDS or (written in _LENGTHS and (written != "in" or is_unit(token)))


def is_measure(token: LinkedToken) -> bool:
    return is_singular_measure(token) or token.lower in _PLURAL_MEASURES


def is_singular_measure(token: LinkedToken) -> bool:
    return is_unit(token) or token.lower in _MEASURES


def is_count(token: LinkedToken) -> bool:
    """Whether a number says how many, going by what follows it or the range that it opens."""
    if token.next.lower in ("–", "-", "to") and grammar.has_digit(token.next.next):
        token = token.next.next
        if not grammar.is_amount(token):
            return not token.text.endswith("0s")  # "$1500" and "20kg" count; "1980s" does not.
    following = token.next
    return following.lower == "of" or is_unit(following) or grammar.is_plural(following)


def is_singular(amount: LinkedToken, last: LinkedToken) -> bool:
    """Whether the unit that ends at `last` is singular: "1 kg", "1/2 tsp", "a 5 kg bag"."""
    is_part = re.fullmatch(r"\d[/⁄]\d+", amount.text) and not amount.previous.text.isdecimal()
    is_one = amount.text.lstrip("-−+") == "1"
    return bool(is_one or is_part) or grammar.describes_noun(amount, last)


def has_mark(token: LinkedToken, mark: str) -> bool:
    """Whether a quote after a number closes no quotation, and so means feet or inches."""
    if not token.trail.startswith(mark):
        return False
    for _ in range(_LONGEST_QUOTATION):
        if mark in token.lead:
            return False
        token = token.before
    return True


@rule(rf"{_UNIT}|sq|cu|fl|sq\.ft|fl\.oz", Period.EITHER)
def unit(match: Match, token: LinkedToken) -> RuleResult:
    amount = token.previous
    if amount.lower == "per":
        return name(token.text, singular=True) if token.text != "in" else None
    if "." in token.text:
        return Split(token.text.split("."))
    if not ((grammar.is_amount(amount) or amount.lower in grammar.SCALES) and is_unit(token)):
        return None
    if token.text in _POWERS:
        noun = name(token.next.text, is_singular(amount, token.next))
        return (_POWERS[token.text], noun) if noun else _POWERS[token.text]
    if token.text in ("°", "º") and token.next.text in ("F", "C"):
        return "degrees", _NAMES[token.next.text].split()[-1]
    if token.text == "bps" and not _DATA_WORDS.isdisjoint(token.behind(6) + token.ahead(2)):
        return "bits per second"
    in_time = amount.previous.lower in ("h", "in", "every", "took") or token.next.lower == "ago"
    means_minutes = token.text == "m" and token.is_glued and in_time
    return name("min" if means_minutes else token.text, is_singular(amount, token))


@rule(rf"({SIGN}?{NUMBER}|\d+/\d+)({_UNIT})")
def glued(match: Match, token: LinkedToken) -> RuleResult:
    return Split(match.groups())


@rule(rf"({NUMBER})-({_UNIT}|[a-z]{{3,}})((?:-[a-z]+)*)", Period.EITHER)
def hyphenated(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "10-min" and "1250-word", but leaves "2-in-1" and "9-to-5" to `compounds`."""
    noun = name(match[2], singular=True) or match[2]
    return join(number(match[1]), noun, *match[3].split("-"))


@rule(r"(?:(\d+)d)?(?:(\d+)h)?(?:(\d+)m(?:in)?)?(?:(\d+)s)?")
def duration(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "1h30m"."""
    parts = zip(match.groups(), ("d", "h", "min", "s"), strict=True)
    return join(*(join(number(count), name(part, count == "1")) for count, part in parts if count))


@rule(r"(\d)['′](\d\d?(?:\.\d)?)″?|(\d+)([′″])")
def height(match: Match, token: LinkedToken) -> RuleResult:
    if match[3]:
        return Split([match[3], "ft" if match[4] == "′" else "in"])
    return f"{cardinal(int(match[1]))} foot {number(match[2])}"


@rule(r"([^/]*)((?:/(?:\d+k?m[lL]|100k?m|100g|1[kKM]|[A-Za-zµμ]+[²³]?))+)", Period.EITHER)
def rate(match: Match, token: LinkedToken) -> RuleResult:
    """Reads the slash in "$9/mo", "5 mg/kg" and "60 km/h" as "per"."""
    top, bottoms = match[1], match[2].split("/")[1:]
    follows_number = grammar.has_digit(token.previous) or token.previous.lower in grammar.SCALES
    per_unit = bottoms[-1] in _TIMES or name(bottoms[-1], singular=True) is not None
    is_share = bottoms[-1] in _SHARED_AMONG
    if _QUANTITY.fullmatch(top) or (follows_number and (per_unit or is_share or not top)):
        return Split([top, *(piece for bottom in bottoms for piece in ("per", bottom))])
    return None
