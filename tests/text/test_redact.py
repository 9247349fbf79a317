import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.secrets import HARMLESS, SECRETS
from vaultlearn.sessions import builder
from vaultlearn.text.redact import PLACEHOLDER, redact, redact_value


@pytest.mark.parametrize("shape", SECRETS)
def test_a_secret_goes_and_the_sentence_stays(shape):
    redacted = redact(f"No, always use {SECRETS[shape].text} from now on")
    assert not SECRETS[shape].leaks_into(redacted)
    assert PLACEHOLDER in redacted
    assert redacted.startswith("No, always use ")
    assert redacted.endswith(" from now on") or shape == "cookie"
    assert redact(redacted) == redacted


@pytest.mark.parametrize("text", HARMLESS)
def test_hashes_paths_and_code_survive(text):
    assert redact(text) == text


@pytest.mark.parametrize("text", ["PASSWORD=swordfish", 'password: "correct horse battery"', "the password is hunter2"])
def test_a_password_need_not_look_random(text):
    assert redact(text).rstrip('"').endswith(PLACEHOLDER)


LABELLED = """
the password for the reporting replica is <Fern8Moss>
my password on staging was <marmalade>, I think
the wifi password is <purple monkey dishwasher>.
the passphrase is <right plum engine gravel>
set the admin password to <Fern8Moss>
I changed the password yesterday, now <Fern8Moss>
the password is <Fern8 Moss9 Reed1>
**Password:** <Fern8Moss>
- **Password**: `<plum tree>`
| password | <Fern8Moss> |
password -> <Fern8Moss>
Password:⏎<Fern8Moss>
password: <marmalade>
password (staging): <marmalade>
MYSQL_ROOT_PASSWORD: <marmalade>
MYSQL_ROOT_PASSWORD: <changed>
JWT_SECRET=<marmalade>
DB_PASS=<Fe(rn8Moss> make test
DB_PASSWORD=<Fern(8Moss)x>
DB_PASSWORD=<Fe;rn8,Moss>
DB_PASSWORD=<$fern8Moss!x>
DB_PASSWORD=<(Fern8Moss>
DB_PASSWORD=<plum tree gravel>
PGPASSWORD=<marmalade> psql -h db
Server=db;Password=<Fe(rn8>;Database=shop
dbPassword = "<plum; tree>"
login --password '<plum tree>'
deploy --password <Fern8Moss> --force
log in with pw <Fern8Moss>
redis-cli -h cache -a <Fern8Moss> ping
- name: DB_PASSWORD⏎  value: <marmalade>
{"name": "API_TOKEN", "value": "<Fern8Moss>"}
Client secret — <Fern8Moss>
creds are <admin:Fern8Moss>
use <Fern8Moss> as the password
<Fern8Moss> is the staging password
the password is <48151623>
the PIN is <4815>
use api key <0a1b2c3d4e5f60718293a4b5c6d7e8f901234567>
the token for the bot is <0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9>
our API key, the new one, <k3j4h5g6f7d8s9a0>
数据库密码是<Fern8Moss>，别忘了
密碼：<marmalade>
密码<48151623>
用<Fern8Moss>作为密码
接口密钥 <k3j4h5g6f7d8s9a0>
パスワードは「<ひみつのことば>」です
APIキーは<k3j4h5g6f7d8s9a0>を使って
비밀번호는 <Fern8Moss>입니다
토큰: <k3j4h5g6f7d8s9a0>
Пароль от базы — <ромашка>
заходи с паролем <Fern8Moss>
ПАРОЛЬ: <Ромашка2030>
das Passwort für die Datenbank lautet <Fern8Moss>
le mot de passe : <marmelade>
la contraseña es <mermelada>
a senha do banco é <Fern8Moss>
İSTANBUL için şifre: <Fern8Moss>
user: root, pass: <marmalade>
DB_PASSWORD = <marmalade>
password=<Autumn(2030)>
sign in with the password <marmalade> and wait
密码：<青山绿水>，别告诉别人
try <0a1b2c3d4e5f60718293a4b5c6d7e8f9> next
"""
ORDINARY = """
the password is wrong
the password is hashed with argon2id
password: must be twelve characters long
the password field needs utf8 and sha256 support
send the password to Maria tomorrow
password reset fails in auth2.py:41 since v2.3.1
password: string
password: form.password
const password = hashPassword(input)
PASSWORD_MIN_LENGTH=12
the token bug came with commit 3f786850e387550fdab836ed7e6dc881de23001b
"input_tokens":10,"output_tokens":5
--- PASS: TestE2E_RewindToCheckpoint (30.06s)
primary key is customer_id2
TestRun_IntegrationV2FetchMalformedMidStreamFails
toolu_01A9bC3dE5fG7hJ9kL2mN4pQ
md5 0a1b2c3d4e5f60718293a4b5c6d7e8f9
https://docs.example/d/1A9bC3dE5fG7hJ9kL2mN4pQx/edit
dist/assets/index-A9bC3dE5fG7hJ9kL2mN4pQ.js
密码是必填的，用 bcrypt 保存
パスワードは bcrypt でハッシュ化して
비밀번호를 로그에 남기지 마
пароль не должен попадать в логи
das Passwort ist falsch
store it with the password manager
use password authentication
first pass: tokenise
"""


@pytest.mark.parametrize("line", LABELLED.strip().splitlines())
def test_a_label_gives_away_the_marked_value_and_nothing_else(line):
    before, secret, after = re.fullmatch(r"(.*?)<(.*)>(.*)", line.replace("⏎", "\n"), re.DOTALL).groups()
    assert redact(before + secret + after) == before + PLACEHOLDER + after
    assert redact(before + PLACEHOLDER + after) == before + PLACEHOLDER + after


@pytest.mark.parametrize("line", ORDINARY.strip().splitlines())
def test_talk_about_passwords_stays_readable(line):
    assert redact(line) == line


def test_ids_that_look_random_stay_distinct():
    sent = {"tool_call_id": "A9bC3dE5fG7hJ9kL2mN4pQx7", "content": "A9bC3dE5fG7hJ9kL2mN4pQx7"}
    assert redact_value(sent) == {**sent, "content": PLACEHOLDER}


@pytest.mark.parametrize("shorten", [builder.head, builder.head_and_tail, builder.failure])
def test_no_piece_of_a_secret_is_left_at_a_cut(shorten):
    for shape, secret in SECRETS.items():
        for padding in range(0, 130, 13):
            near, far = "x " * (padding // 2), "error y " * 200
            for text in (f"{near}{secret.text} {far}", f"{far}{secret.text} {near}"):
                assert not secret.leaks_into(shorten(text, 120)), (shape, padding)


def test_a_terminal_escape_does_not_hide_a_secret():
    secret = SECRETS["github"]
    assert builder.head(f"\x1b[1m{secret.text[:9]}\x1b[0m{secret.text[9:]}", 600) == PLACEHOLDER


@given(st.text(), st.sampled_from(sorted(SECRETS)), st.text())
def test_a_secret_goes_whatever_lines_surround_it(before, shape, after):
    assert not SECRETS[shape].leaks_into(redact(f"{before}\n{SECRETS[shape].text}\n{after}"))


@given(st.text())
def test_what_is_left_is_verbatim(text):
    assert all(piece in text for piece in redact(text).split(PLACEHOLDER))


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "sk-",
        "eyJ",
        "://a:",
        "token=",
        "password ",
        "-----BEGIN PRIVATE KEY-----",
        "mysql ",
        "1",
        "bearer ",
        "key ",
        "密码1",
    ],
)
def test_repetitive_text_is_got_through(unit):
    """A pattern that took quadratic time would make these the slowest tests by far."""
    assert redact(unit * (12_000 // len(unit)) + "\n\n. end").endswith("end")
