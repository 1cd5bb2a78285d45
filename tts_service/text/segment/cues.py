"""Cue words for sentence and clause boundaries, in lower case unless they are names.

They are mostly English, but apply in every language. A language can replace the first four lists
through the fields of `BoundaryRules`.
"""

from tts_service.text.wordlists import words

SENTENCE_OPENERS = words(
    "a about according actually add additionally after again all already also alternatively"
    " although always an and another any anything anyway are arrive as ask at be because before"
    " both bring but by call can check choose click come could currently did didn do does doesn"
    " don each either enjoy enter even every everyone everything expect feel finally find follow"
    " for fortunately from further get give go got had has have he hello her here hi his how"
    " however i if in instead is isn it its just keep later leave let look luckily make many maybe"
    " me meanwhile most much must my need neither never next no nobody not nothing now of often ok"
    " okay on once one only or orders other otherwise our overall perhaps please prices remember"
    " say see send shall she shipping should since so some someone something sometimes soon sorry"
    " start stay still stop such sure take tell than thank thanks that the their then there"
    " therefore these they things this those though thus to today together tomorrow tonight try"
    " turn unfortunately unless until use usually visit wait walk want was we welcome well were"
    " what when where whether which while who why will with without would yes yesterday yet you"
    " your"
    " allow apply avoid cancel confirm consider contact continue note pay pick put"
    " reply select set sign tap text type write"
    " delivery entry fees parking payment payments rates refunds returns taxes tickets"
    " anyone apparently besides during generally hopefully none plus several simply"
    " typically whatever within"
    " der die das dann ich er sie es wir"
)
CALENDAR = words(
    "mon tue tues wed thu thur thurs fri sat sun monday tuesday wednesday thursday friday saturday"
    " sunday jan feb mar apr jun jul aug sep sept oct nov dec january february march april may june"
    " july august september october november december eastern central mountain pacific"
)
CLAUSE_OPENERS = words("but because although unless whereas while")
CONJUNCTIONS = words("and or so which that when where if until before after")

LABELS = words(
    "plan option vitamin gate terminal section grade type class group row zone level building"
    " appendix exhibit part size letter block lot platform answer point or"
)
"""Words after which a lone capital is a label and not an initial: "Plan B."."""
COMPASS_POINTS = words("n s e w")
"""Letters that are not a label after a number: "42 N. Main St."."""
FOODS_WITH_CAPITALS = words(
    "cajun cheddar dijon french greek italian kosher parmesan sriracha swiss tabasco worcestershire"
)
"""Words whose capital starts no sentence after a unit: "1 tsp. Dijon mustard"."""
NAMES_THAT_EXCLAIM = words("Yahoo Jeopardy Wham")
"""Names that are written with an exclamation mark."""
