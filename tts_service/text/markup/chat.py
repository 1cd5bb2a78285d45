"""Chat-template tokens, reasoning and tool calls, in the notations of the common model families.

`<think>`, `[THINK]`, `<|begin_of_thought|>` and `<|START_THINKING|>` are all one thing: a marker,
with a name and a side. The name decides whether it opens a silent block.
"""

from dataclasses import dataclass

import regex

from tts_service.text.markup.constructs import (
    Bracketed,
    Construct,
    Delimited,
    Mask,
    Match,
    Place,
    ending,
)
from tts_service.text.wordlists import words

_TOKEN = (
    r"</?[|｜][\w▁|｜/:.-]{1,60}+>|<\w{1,30}+\|>|◁/?\w{1,20}+▷"
    r"|\[(?-i:/[A-Z_]{2,30}|/?think|/[a-z_]{4,30}|THINK|INST|gMASK|(?:END_)?TOOL_[A-Z_]{1,20}"
    r"|AVAILABLE_TOOLS|SYSTEM_PROMPT|END|EOS|PAD|SEP|CLS|BLANK_AUDIO|end[ ]of[ ]text)\]"
    r"|\[/?(?:reasoning|scratchpad|(?:tool|function)_(?:call|use|result|response)s?)\](?=[^(])"
)
_FINAL_CHANNEL = "<|channel|>final"
_MARKER = rf"{regex.escape(_FINAL_CHANNEL)}|{_TOKEN}|</?[\w:-]{{1,50}}+ ?>"
_SIDES = words("begin start end of id dsml")

_SILENT = regex.compile(
    r"""(?!no|final|closing) \w* (?: think | thought(?!ful) | reasoning | reflection | monologue
                                 | scratch | deliberation | rationale | critique ) \w*
      | (?:inner|internal|hidden|private) \w* | (?:analysis|plan|planning) (?:process|block|steps?)?
      | cot | system(?:prompt|reminder)
      | (?:tool|function)s? (?:call|use|result|response|input|output|request|code|list|name)s?
        (?:section)?
      | (?:web)?search(?:query|results?)? | invoke | usemcptool | availabletools | observation
      | pythontag | codeinterpreter | execute(?:bash|ipython|python|command)""",
    regex.VERBOSE,
)
_REASONING_TAG = regex.compile(
    r"""(?<![`"'“]|[\w,]\ )(?P<closing></(?:\w+:)?think(?:ing)?>)|[<\[]/?(?:\w+:)?think""",
    regex.IGNORECASE,
)
_SILENT_AS_TOKEN = words("action tool tools python system")
"""Names that open a block only in a special token. In a tag, they may label ordinary words."""
_TURNS = frozenset({"", "im", "turn", "text", "sentence", "channel"})
_TURN_ENDS = words("eot eom eos endoftext call return assistant")

_is_mentioned = ending(r"\b(?:the|an?|its|their|in|inside|uses?)\ [\"'“*]*")

_HEADER = r"""
    (?: <\|(?:im_start|start|start_header_id|header_start|start_of_role|channel|turn)\|?>
      | <start_of_turn> ) \ ?
    (?: (?:assistant|model|user|final|commentary)
        (?: (?P<silent>\ to=) | (?=[^\w\ ] | \ (?:[^t]|t[^o]|to[^=])) )
      | (?P<silent>analysis|thought|system|developer|tool|ipython|functions|browser|python) )
"""
_CALL_TOKEN = r"""
    (?: \[TOOL_CALLS?\] | <\|(?:tool_call|python_tag)\|> ) \s{0,8}+
    (?: (?=[\[{]) | [\w.-]{1,64}+ (?:\[CALL_ID\]\w{1,40}+)? (?:\[ARGS\])? \ ? (?=\{) )
"""
_GAP = r"\s{0,20}+"
# Other JSON is read, since it may be the answer.
_JSON_CALL = rf"""
    (?:\[{_GAP})? \{{ {_GAP} "(?:
        (?:tool|function|recipient)\w{{0,12}}+" | arguments"
      | action":\ ?"\w{{1,64}}+",{_GAP}"action_
      | name"\ ?:\ ?"[\w.-]{{1,64}}+",{_GAP}"(?:arguments|parameters|args|input)"
      | name"\ ?:\ ?"[a-z]{{1,20}}+_\w{{1,64}}+"
      | (?:type|role|id)"\ ?:\ ?"(?:function|tool|call_) )
"""
_PYTHON_CALL = r"\[[a-z][\w.]{2,64}+\((?:\w{1,40}+=|\)[\],](?=[^(]))"
_NARRATED_CALL = r"""
    \[ (?: (?:calling|using|running)\ (?:tool|function)
       | (?:tool|function)[\ _](?:call|use|result)
       | (?:in(?:ner|ternal)\ )?(?:thinking|thoughts?|reasoning|monologue)(?=:) )
    [:\ ]
"""
_TAGGED_CALL = rf"""
    <(?P<name>results?|output|call|action|arguments|tool|function)> {_GAP}
    (?: \[?\{{{_GAP}" | [a-z][\w.]{{2,64}}+\( | [a-z]{{1,20}}+_ )
"""
_FOLDED_STEPS = rf"""
    <details (?: \ type="(?:reasoning|tool_calls|code_interpreter)"
               | (?:\ open)?>{_GAP}<summary>\W{{0,4}}(?:thinking|thought|reasoning) )
"""


@dataclass(frozen=True, slots=True)
class Marker:
    """A special token or a tag, without its notation."""

    name: str
    """In lower case, without a namespace, separators or words such as "begin"."""
    is_closing: bool

    @staticmethod
    def parse(written: str) -> "Marker":
        parts = regex.findall(r"[^\W_]+", written.rpartition(":")[2].lower())
        has_mirrored_bar = written.endswith("|>") and written[1] != "|"
        is_closing = "/" in written[:3] or "end" in parts or has_mirrored_bar
        return Marker("".join(part for part in parts if part not in _SIDES), is_closing)

    def is_closed_by(self, written: str) -> bool:
        """Whether the marker `written` ends this one's block, or the model's whole message."""
        if written == _FINAL_CHANNEL:
            return True
        other = Marker.parse(written)
        if other.is_closing and _stem(other.name) == _stem(self.name):
            return True
        is_token = "|" in written or "｜" in written or written in ("<end_of_turn>", "<eos>")
        return is_token and (
            other.name in _TURN_ENDS or (other.is_closing and other.name in _TURNS)
        )


def silent_block(marker: Marker) -> Delimited:
    return Delimited(_MARKER, marker.is_closed_by)


def opens_silence(marker: Marker) -> bool:
    return not marker.is_closing and _SILENT.fullmatch(marker.name) is not None


def open_block(marker: Marker, place: Place) -> Mask | None:
    """The mask that opens the marker's block, unless it is only named: "in <think> tags"."""
    # The line break lets what came before be spoken while the block goes by.
    return None if _is_mentioned(place.before) else Mask("\n", block=silent_block(marker))


def mask_headless_reasoning(text: str) -> str:
    """Blanks the start of a turn up to a `</think>` whose opening tag was in the model's prompt."""
    first = _REASONING_TAG.search(text) if "</" in text else None
    return text[first.end() :].rjust(len(text)) if first and first["closing"] else text


def _stem(name: str) -> str:
    return name.removesuffix("ing").removesuffix("s")


def _read_token(match: Match, place: Place) -> Mask:
    marker = Marker.parse(match[0])
    if opens_silence(marker) or (marker.name in _SILENT_AS_TOKEN and not marker.is_closing):
        return Mask("\n", block=silent_block(marker))
    return Mask()


def _read_header(match: Match, place: Place) -> Mask:
    return Mask("\n", block=silent_block(Marker("channel", False)) if match["silent"] else None)


def _read_call(match: Match, place: Place) -> Mask:
    return Mask("\n", block=None if match[0].endswith(")]") else Bracketed(match[0]))


def _until(closer: str) -> Mask:
    return Mask("\n", block=Delimited(closer))


CONSTRUCTS = [
    Construct("<", _HEADER, _read_header),
    Construct("<[", _CALL_TOKEN, lambda match, place: Mask("\n", block=Bracketed())),
    Construct("<[◁", _TOKEN, _read_token),
    Construct("<", "<<SYS>>", lambda match, place: _until("<</SYS>>")),
    Construct("<", _FOLDED_STEPS, lambda match, place: _until("</details>")),
    Construct("[{", _JSON_CALL, _read_call),
    Construct("[", _NARRATED_CALL, _read_call),
    Construct("<", _TAGGED_CALL, lambda match, place: _until(rf"</{match['name']}>|\n\n")),
    # Before a space, it is a stage direction, and nothing will close it.
    Construct("[", r"\[(thinking|thoughts?)\](?=[\w\r\n])", _read_token, after=r"^\n"),
    # Later in a reply, a reason is one that the listener is to hear.
    Construct("<", "<reason>", lambda match, place: _until("</reason>"), after=r"^\n"),
    Construct("[", _PYTHON_CALL, _read_call),
    Construct("f", r"functools\[", _read_call, after=r"^\n"),
    # What is left of gpt-oss's channels when a server strips the special tokens.
    Construct(
        "a", "(?-i:analysis[A-Z])", lambda match, place: _until("assistantfinal"), after=r"^\n"
    ),
]
