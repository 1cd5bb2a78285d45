"""Abbreviations and initials."""

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.en import grammar
from tts_service.text.normalize.en.spelling import letters
from tts_service.text.normalize.rules import Match, Period, RuleResult, rule
from tts_service.text.wordlists import any_of, glossary, words

_TITLES = glossary("""
    Dr DR = Doctor, Drs = Doctors, St ST = Saint, Mt = Mount, Ft = Fort, Prof = Professor,
    Rev = Reverend, Fr = Father, Hon = Honorable, Pres = President, Gov = Governor, Sen = Senator,
    Rep = Representative, Gen = General, Col = Colonel, Maj = Major, Capt = Captain,
    Lt = Lieutenant, Sgt = Sergeant, Cpl = Corporal, Adm = Admiral, Det = Detective
""")
_TITLES_ONLY_WITH_PERIOD = words("DR ST Gen Rep Hon Rev Sen Col")
_LEADING = glossary("""
    Mr MR mr = Mister, Mrs MRS mrs = Misses, Ms = Miz, Mx = Mix, Messrs = Messers,
    e.g E.g eg = for example, i.e I.e = that is, vs Vs VS = versus, cf = compare, viz = namely,
    approx Approx = approximately, incl = including, excl = excluding, esp = especially,
    Attn attn = attention, w/ = with, w/o = without, c/o = care of, b/c = because
""")
_BEFORE_NUMBER = glossary("""
    no = number, nos = numbers, ext = extension, apt = apartment, ste = suite, rm = room,
    fl = floor, vol = volume, ch chap = chapter, sec = section, fig = figure, eq = equation,
    art = article, p pg = page, pp = pages, para = paragraph, ver = version, ref = reference,
    est = established, c ca = circa, tel = telephone, exp = expires, rte rt = route, ep = episode,
    min = minimum, max = maximum
""")
_ONLY_WITH_PERIOD = words("no art fig c p ca est min max sec fl")
_ANYWHERE = glossary("""
    etc Etc = et cetera, Jr jr = Junior, Sr = Senior, Esq = Esquire, Inc = Incorporated,
    Ltd = Limited,
    Co = Company, al = al, Corp = Corporation, Bros = Brothers, Dept dept = department,
    govt Govt = government,
    Univ = University, Assn = Association, Intl intl = international, Bldg bldg = building,
    appt Appt = appointment, acct Acct = account, amt = amount, qty Qty = quantity,
    avg Avg = average, misc Misc = miscellaneous, mgr = manager, asst Asst = assistant,
    pkg = package, msg = message, pls plz = please, thx = thanks, hrs = hours, mins = minutes,
    lbs = pounds, yrs = years, tsp = teaspoon, tbsp = tablespoon, Ph.D PhD = P H D, PhDs = P H D's,
    n/a N/A = not applicable, and/or = and or, he/she = he or she, his/her = his or her,
    him/her = him or her, aka = A K A, asap = A S A P, fyi = F Y I, Rx = prescription,
    YoY = year over year, QoQ = quarter over quarter, MoM = month over month,
    WWI = World War One, WWII = World War Two, IoT = I O T, SaaS = sass, TL;DR = T L D R,
    M-F M–F = Monday to Friday, Blvd = Boulevard, Mtn = Mountain, ea = each,
    mgmt Mgmt = management, pkgs = packages, Mfg mfg = manufacturing, hwy = highway,
    y/o = year old, btw = by the way,
    km/h = kilometers per hour, Ctrl = Control, Cmd = Command, Esc = Escape, Fn = Function
""")
_BEFORE_WORD = glossary("""
    est Est = estimated, min Min = minimum, max = maximum, temp Temp = temperature, dr = doctor,
    Assoc = Associate, dep Dep = departs, arr Arr = arrives
""")


@rule(any_of(_TITLES), Period.ABBREVIATION)
def title(match: Match, token: LinkedToken) -> RuleResult:
    if token.text in _TITLES_ONLY_WITH_PERIOD and token.trail != ".":
        return None
    before_name = token.next.text[:1].isupper() or token.next.lower in ("and", "&", "de", "van")
    return _TITLES[token.text] if before_name or token.text in ("Dr", "Prof") else None


@rule(any_of(_LEADING), Period.ABBREVIATION)
def leading(match: Match, token: LinkedToken) -> RuleResult:
    return _LEADING[token.text]


@rule("v", Period.ABBREVIATION)
def versus(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "Roe v. Wade"."""
    between_names = token.previous.text[:1].isupper() and token.next.text[:1].isupper()
    return "versus" if between_names else None


@rule(f"(?![CP]$)(?i:{any_of(_BEFORE_NUMBER)})", Period.ABBREVIATION)
def before_number(match: Match, token: LinkedToken) -> RuleResult:
    following = token.next
    is_marked = token.trail == "." or (token.text == "No" and token.previous.text)
    if token.lower == "no" and token.trail == "." and following.text == "of":
        return "number"
    if token.text == "no" and token.trail == "." and following.text in ("is", "was"):
        return "number"
    if not grammar.has_digit(following) or (token.lower in _ONLY_WITH_PERIOD and not is_marked):
        return None
    if token.text == "no" and grammar.is_plural(following.next):
        return None
    if token.lower == "est" and not (following.text.isdecimal() and len(following.text) == 4):
        return "estimated"
    return _BEFORE_NUMBER.get(token.lower)


@rule(any_of(_ANYWHERE), Period.EITHER)
def anywhere(match: Match, token: LinkedToken) -> RuleResult:
    return None if token.text == "Co" and token.trail[:1] != "." else _ANYWHERE[token.text]


@rule(any_of(_BEFORE_WORD), Period.ABBREVIATION)
def with_period(match: Match, token: LinkedToken) -> RuleResult:
    """Reads short forms that only a period in mid-sentence tells from words: "est. total"."""
    return _BEFORE_WORD[token.text] if token.trail == "." and token.next.text else None


@rule(r"[A-Z]", Period.ABBREVIATION)
def initial(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "J. K. Rowling", whose periods are no stops."""
    after = token.after
    leads_name = grammar.is_capitalized(after) or (len(after.text) == 1 and after.trail == ".")
    return token.text if token.trail == "." and leads_name else None


@rule(r"((?:[A-Za-z]\.)+[A-Za-z])(?:\.?('?s))?", Period.EITHER)
def dotted(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "U.S.A."."""
    return letters(match[1]) + ("'s" if match[2] else "")
