"""Finds the secrets that only a label beside them gives away, such as "password" or "密码"."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, MatchKind

from vaultlearn.text.words import word_set

Span = tuple[int, int]

# Any word may be a password. What follows the label of a key or a token must look like one.
_PASSWORD = (
    "password,passwd,passphrase,passcode,passwort,kennwort,wachtwoord,lösenord,passord,salasana,hasło,heslo,jelszó,"
    "mot de passe,contraseña,contrasena,senha,palavra-passe,şifre,parola,kata sandi,mật khẩu,парол,κωδικός,"
    "密码,密碼,口令,パスワード,パスフレーズ,暗証番号,合言葉,비밀번호,비번,패스워드,암호,รหัสผ่าน,पासवर्ड,"
    "סיסמ,كلمة المرور,كلمة السر,رمز عبور"
)
_KEY = (
    "token,secret,schlüssel,clé,jeton,llave,chave,segredo,chiave,sleutel,klucz,anahtar,токен,ключ,секрет,"
    "密钥,密鑰,秘钥,金鑰,私钥,令牌,凭证,憑證,トークン,キー,鍵,シークレット,토큰,시크릿,키"
)


class _Label(NamedTuple):
    is_key: bool
    is_vague: bool = False  # it has other senses, so only the look of a value counts
    unless_after: str = "$^"  # a pattern for the text before it that settles its sense


LABELS = {
    **dict.fromkeys(_PASSWORD.split(","), _Label(is_key=False)),
    **dict.fromkeys(_KEY.split(","), _Label(is_key=True)),
    **dict.fromkeys(("pass", "pwd", "pw", "mdp", "pin"), _Label(False, True, r"_$|user\w*: ?\S+\s+$")),
    **dict.fromkeys(("clave", "creds", "credential", "login"), _Label(False, True)),
    "auth": _Label(True, True, r"_$"),
    "key": _Label(True, True, r"(?:api|access|secret|private|account|signing|encryption|master|license|client)[_ -]?$"),
}
_ANY_LABEL = AhoCorasick(LABELS, MatchKind.LeftmostLongest)
_ONLY_WITH_A_CONNECTOR = ("pass", "pin", "login", "auth")

MAX_LABEL_DISTANCE_CHARS = 80
MAX_SECRET_CHARS = 512
MAX_PASSPHRASE_WORDS = 8
MIN_KEY_CHARS = 16

_WIDE = "\u0e00-\u0e7f\u2e80-\ud7ff\uff00-\uffef"  # scripts whose words can touch a value
_SUFFIX = (
    r"(?:s|e?n|i|[а-я]{1,3}|[א-ת]{1,2}"  # plurals and cases
    r"|[_-](?:base|data|id|prod|dev|test|staging|local|admin|root|db|value|\d))?(?![a-z]|_[a-z])"
)
_NAME_GOES_ON = r"[-/.][A-Za-z]"  # as in `credential-helper`
_MARKUP = r"""(?:\\?["'`]|\*{1,2}|_{1,2}|</\w{1,8}>|\]){0,6}+"""
_ASSIGNS = rf"{_MARKUP}[ \t]{{0,24}}(?::=|=>|[:：=＝](?![:=]))(?:\*\*|__|</\w{{1,8}}>)?"
_IS = (
    r" (?:is|was|are|to|be|ist|lautet|est|es|é|è|är|er|jest|je|là|adalah|это|будет|(?<=[а-я] )[-–—])"
    r"(?: now| still| just)?:?(?= )"
    r"| [–—](?= \S*\d)| ?(?:是|为|為|は|を|는|은|가)[:：、]?"
)
_QUALIFIER = (
    r"(?: (?:for|of|on|to|für|von|pour|de|du|para|do|da|per|voor|от|для|к|на)(?: [\w.@'-]{1,30}+){1,4}?"
    r"| \([^()\n]{1,30}\))??"
)
_VALUE_FIELD = r"""(?:["']?,?(?:\s|\\n){1,40}+["']?value)?"""  # after `name: DB_PASSWORD`, as in Kubernetes
_CONNECTOR = (
    rf"{_QUALIFIER}(?:{_VALUE_FIELD}(?P<assigns>{_ASSIGNS})|{_MARKUP}(?:{_IS}))"
    r"(?P<gap>[ \t]{0,24}+)(?:\*\*(?=\w))?"
)
_QUOTED = r"""\\?"([^"\n]{3,512}?)\\?"|'([^'\n]{3,512}+)'|`([^`\n]{3,512}+)`|[“„«「『]([^”“»」』\n]{3,512}+)"""
# A value ends where the next of a list of settings begins.
_VALUE_CHAR = rf"""(?![;,&][\w ]{{1,24}}=|,\\?["']|\\[nr"]|["'`](?!\w)|</)[^\s{_WIDE}…”»]"""
_BARE = rf"(?:{_VALUE_CHAR}){{1,{MAX_SECRET_CHARS}}}+"
_WORD = rf"""(?<![#~+_A-Za-z\d])(?![(\["'`*,“«#~+])(?:(?![:=]){_VALUE_CHAR}){{6,{MAX_SECRET_CHARS}}}+"""
_UNSPACED_VALUE = rf" ?[:：] ?((?:(?=\w)[{_WIDE}]){{4,16}}+)(?!\w)"
_USING = r"(?i)\b(?:with|using|use) (?:the )?\Z"
_SENTENCE_END = r"(?<![:：*\s])(?<!```)[ \t\r]*+\n|\\n|[。；]|[.;!?]\s|\[redacted"
_TRAILING = ".,;:)]}*\\"
_REFERENCE = (
    r"\$[{(]|\$[A-Za-z_:]+\d?(?:\W|$)|\$[A-Z_\d]+$|%\w+%|%[a-z(]|[<{]|\[(?:redacted|[A-Za-z_ ]*+(?:\]|$))|[*x.•_-]+$"
    r"|, |[(=>]+(?:\W|$)|\([a-z]+\W|\.{0,2}/[\w.-]*+(?:/|$)|~/|[A-Za-z]:[\\/]|\w{2,9}://|--?[a-z-]+(?:=|$)"
)
_CALL = r"[&*!]?(?:[A-Za-z_.:?!]|(?<=[a-z])(?:32|64|256))++[(\[<{](?:[A-Za-z_\"'&*{\[)\]]|\d{1,3}\b|$)"
_CODE_WORDS = r"[&*]?[A-Za-z_.:?!)\]}|-]++|u?int\d+|[\d._]{1,7}"
_TECHNICAL = (
    r"(?i)(?:sha|md|utf|base|argon|pbkdf|oauth|aes|rsa|[ehr]s|ed|x|u?int|float|ipv|http|tls|win|python|pkcs|rfc|iso|"
    r"cve|fido|log|i|k|ec|s|v|l)[-_]?\d[\d.]*+(?:[a-z]{1,3}|-[\w-]+)?|[\d.,:/-]+[a-z%]{0,6}|\d{4}-\d\d-\d\dT.*"
    r"|(?-i:[A-Z]{2,8}-\d+)|[\da-f]{7}|[a-z]+/\d+|(?:[a-z]+-){2,}\d+\W?|.*\.[a-z]{1,5}(?::\d+)*|.*[/\\].*[/\\].*|[a-z]+\d{0,3}(?:[-_./][a-z]+\d{0,3})+"
)
_DIGEST_CUE = (
    r"(?i)(?:commit|sha\d*|md5|hash|digest|sum|etag|rev|(?<![a-z])id|(?-i:Id)|h1|trace|uuid|session"
    r"|提交|コミット|커밋|коммит)\W{0,4}$"
)
_LABEL_AFTER = (
    rf"(?:{_MARKUP} (?:as|is|for|als|ist|comme|como|как|это)(?: [\w-]{{1,12}}+){{0,3}} | ?[{_WIDE}]{{1,6}} ?| \()\Z"
)

# After "password:" or "the password is", these begin a sentence or name a type. They also end a passphrase.
_GRAMMAR = word_set("""
    a an the this that these those it its i we you they he she my our your their his her and or but so if when then than
    because since while as at by for from in into of on to with without via per not no never always only also now still
    just too very is are was were be been being has have had do does did must should can cannot could will would may
    might what which where who how why there here please any some all both each either one same none null nil true false
    yes undefined string str text bytes bool boolean int number optional secret password passwords pass token await new
    use see ask enter try min max npm npx pnpm yarn make go uv python node docker psql mysql cargo nicht im der die das
    ein eine und le la les un une pas dans et el en y o não em na не в на и из
""")
_STATES = word_set("""
    auth manager managers field fields form hash hashes prompt policy file input page flow grant rules strength instead
    wrong right correct incorrect invalid valid empty blank weak strong short long bad good fine ok okay safe unsafe
    secure insecure set unset sent kept known unknown shown hidden given taken written read reset lost gone out up down
    different identical public private plain plaintext present absent ready mandatory necessary random unique sensitive
    old part itself bcrypt scrypt already often sometimes somewhere elsewhere inside under over below above login log
    connect sign access get change unlock case default dynamic static temporary permanent stale important enough less
    more longer shorter falsch leer richtig abgelaufen vide faux incorrecta correcta incorreta obligatoria vacía
    неверный пустой
""")
_INFLECTED = r".{2,}(?:ed|ing|ly|[ai]ble|tion)"


def labelled_secrets(text: str, lowered: str) -> Iterator[Span]:
    """Each label is followed for a bounded distance, so the time is linear."""
    for _, start, end in _ANY_LABEL.find_matches_as_indexes(lowered):
        suffix = compiled(_SUFFIX).match(lowered, end)
        if suffix or compiled(f"[{_WIDE}]").match(lowered, start):
            yield from _beside(text, start, suffix.end() if suffix else end, lowered[start:end])


@cache
def compiled(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Compiled on first use, so that an import costs nothing."""
    return re.compile(pattern, flags)


def names_a_digest(text: str, start: int) -> bool:
    """Whether the word before `start` says that a hash or an id follows."""
    return bool(compiled(_DIGEST_CUE).search(text, max(0, start - 16), start))


def _beside(text: str, start: int, end: int, word: str) -> Iterator[Span]:
    label, before = LABELS[word], text[max(0, start - 40) : start]
    if text[start:end].lower() == "tokens":  # a model's
        return
    if label.is_vague and compiled(label.unless_after, re.IGNORECASE).search(before):
        label = _Label(label.is_key)
    elif label.is_vague and not label.is_key and compiled(r"[A-Za-z]\Z|--- \Z").search(before):
        return  # `bypass`, or a test that passed
    connector = compiled(_CONNECTOR, re.IGNORECASE).match(text, end)
    is_password = not (label.is_key or label.is_vague)
    if connector and (span := _stated(text, connector, text[start:end], label)):
        yield span
        if text[start:end].lower() == "passwords":
            yield from _nearby(text, start, end, label)
    elif is_password and (unspaced := compiled(_UNSPACED_VALUE).match(text, end)):
        yield unspaced.span(1)
    elif is_password and compiled(_USING).search(before) and (used := _used_password(text, end)):
        yield used
    elif not (label.is_vague and word in _ONLY_WITH_A_CONNECTOR) and not compiled(_NAME_GOES_ON).match(text, end):
        yield from _nearby(text, start, end, label)


def _stated(text: str, connector: re.Match[str], name: str, label: _Label) -> Span | None:
    """The value in `password: VALUE` or "the password for staging is VALUE"."""
    quoted = compiled(_QUOTED).match(text, connector.end())
    found = quoted or compiled(rf"""["'`]?({_BARE})""").match(text, connector.end())
    if found is None:
        return None
    start, end = found.span(found.lastindex or 0)
    value = text[start:end] if quoted else text[start:end].rstrip(_TRAILING)
    if value.count("(") > value.count(")") and text.startswith(")", start + len(value)):
        value += ")"
    end = start + len(value)
    is_tight = connector[0].endswith("=") and " " not in connector[0]  # as in a shell or a URL
    is_setting = is_tight or (name.isupper() and bool(connector["assigns"]))
    is_call = not quoted and compiled(_CALL).match(value) and not compiled(r"\w++\((?=\w*\d)\w++$").match(value)
    if len(value) < 4 or is_call or compiled(_REFERENCE).match(value) or value.lower() in _GRAMMAR:
        return None
    is_word = compiled(r"[^\W\d]+(?:[.:?!|_-]+[^\W\d]+)*").fullmatch(value)
    if label.is_key:
        is_secret = _looks_like_key(value) or (not label.is_vague and _is_key_value(value, connector, is_setting))
    elif label.is_vague:
        is_secret = _looks_like_password(value) or (name.lower() == "pin" and value.isdigit())
        is_secret = is_secret or (is_tight and name.lower() == "pwd" and "/" not in value)
    elif quoted:
        is_about_it = compiled(r"(?i:pass(?:word|wd|phrase))\b|^[A-Z]+(?:_[A-Z]+)+$").search(value)
        is_secret = not is_about_it or _looks_like_password(value)
    elif is_word:
        return _plain_password(text, start, end, connector, is_setting)
    else:
        is_secret, end = True, _phrase_end(text, end, plain_words=not connector["assigns"])
    return (start, end) if is_secret else None


def _is_key_value(value: str, connector: re.Match[str], is_setting: bool) -> bool:
    if value.isalpha():
        is_scrambled = 3 * sum(map(str.isupper, value)) > len(value) or (value.islower() and value.isascii())
        is_constant = is_setting and not connector.string[connector.start() - 1].islower()
        return (is_scrambled and len(value) >= MIN_KEY_CHARS) or (is_constant and value.islower())
    is_data = compiled(r"[\w+/.~!@#$%^&*(;-]*=*", re.ASCII).fullmatch(value)
    is_name = compiled(_CODE_WORDS).fullmatch(value)
    return _looks_like_password(value) or bool(connector["assigns"] and is_data and not is_name)


def _plain_password(text: str, start: int, end: int, connector: re.Match[str], is_setting: bool) -> Span | None:
    """Tells "the password is swordfish" from "the password is wrong", and from code."""
    word = text[start:end]
    phrase_end = _phrase_end(text, end, plain_words=True)
    if compiled(r"(?i)\w\.\w|::|.pass(?:word|wd)|pass(?:word|wd).|^(?-i:[A-Z]+_[A-Z_]+)$").search(word):
        return None
    if is_setting:
        return start, phrase_end
    if "=" in connector[0]:
        return None  # a variable
    is_described = word.lower() in _STATES and text.count(" ", start, phrase_end) < 2
    is_purpose = connector[0].rstrip().endswith(" to") and phrase_end > end  # "the password to open it"
    return None if is_described or is_purpose or compiled(_INFLECTED).fullmatch(word.lower()) else (start, phrase_end)


def _used_password(text: str, end: int) -> Span | None:
    """Tells "with the password swordfish" from "with the password manager"."""
    word = compiled(r" ([a-z]{4,}+)(?![\w-]|\S\w)").match(text, end)
    if word is None or word[1] in _GRAMMAR or word[1] in _STATES or compiled(_INFLECTED).fullmatch(word[1]):
        return None
    return word.span(1) if _phrase_end(text, word.end(), plain_words=True) == word.end() else None


def _phrase_end(text: str, end: int, *, plain_words: bool) -> int:
    """A password with spaces runs on to the next punctuation or word of grammar."""
    for _ in range(MAX_PASSPHRASE_WORDS):
        following = compiled(rf" ({_BARE})").match(text, end)
        if following is None or following[1].endswith(":") or "=" in following[1]:
            break
        word = following[1].rstrip(_TRAILING + "!?")
        is_plain = plain_words and word.isalnum() and word.lower() not in _GRAMMAR
        if not is_plain and not compiled(r"(?=.*\d)(?=.*[A-Z])(?=.*[a-z])[^/]+").fullmatch(word):
            break
        end += 1 + len(word)
    return end


def _nearby(text: str, start: int, end: int, label: _Label) -> Iterator[Span]:
    """What looks like a secret in the rest of the label's sentence, on the line below it, or just before it."""
    stop = compiled(_SENTENCE_END).search(text, end, end + MAX_LABEL_DISTANCE_CHARS)
    limit = stop.start() if stop else end + MAX_LABEL_DISTANCE_CHARS
    earliest = max(0, start - 2 * MAX_LABEL_DISTANCE_CHARS)
    if not compiled(r"[\d!@#$%^&]").search(text, earliest, limit + MIN_KEY_CHARS):
        return
    introduced = compiled(_LABEL_AFTER).search(text, max(0, start - 48), start)
    for word in compiled(_WORD).finditer(text, earliest if introduced else end, limit + MAX_SECRET_CHARS):
        if word.start() > limit:
            break
        value = word[0].rstrip(_TRAILING)
        is_before = word.start() < end
        if is_before and not (introduced and word.end() == introduced.start()):
            continue
        is_adjacent = is_before or word.start() - end <= 1
        is_named = is_adjacent and not label.is_vague
        if not label.is_key:
            is_secret = _looks_like_password(value) or (is_named and value.isdigit())
        elif is_named:
            is_secret = len(value) >= 8 and _looks_like_password(value)
        else:
            is_secret = _looks_like_key(value) and (is_adjacent or not label.is_vague)
        if is_secret and (is_adjacent or not names_a_digest(text, word.start())):
            yield word.start(), word.start() + len(value)


def _looks_like_password(word: str) -> bool:
    """Letters with digits or symbols, and not a version, a file, a standard's name or code."""
    is_mixed = compiled(r"\d|[^\W\d][!@#$%^&]+[^\W\d]").search(word) and compiled(r"[^\W\d_]").search(word)
    if len(word) < 6 or not is_mixed:
        return False
    return not (compiled(_TECHNICAL).fullmatch(word) or compiled(_REFERENCE).match(word) or compiled(_CALL).match(word))


def _looks_like_key(word: str) -> bool:
    """Letters and digits alternate in it, as they don't in a name."""
    if len(word) < MIN_KEY_CHARS or not compiled(r"[\w+/=.~-]+", re.ASCII).fullmatch(word):
        return False
    return len(compiled(r"\d[A-Za-z]").findall(word)) >= 2 and _looks_like_password(word)
