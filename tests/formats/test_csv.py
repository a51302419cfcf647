import pytest

from core.errors import Invalid
from tests.formats.transcripts import read, told


@pytest.mark.parametrize(
    "text",
    [
        'role,content\nuser,"Email me,\nnot ""phone"""\nassistant,Noted\n',
        '\ufeffRole;Message\r\n User ;"Email me,\r\nnot ""phone"""\r\n;\r\n\r\nASSISTANT;Noted\r\n',
        '[Draft] "Chats\t\n\n"Sender Type"\tFrom\t"Message Text"\nhuman\tA\t"Email me,\nnot ""phone"""\nbot\tB\tNoted',
        'sep=,\n,text, speaker,\n1, "Email me,\nnot ""phone""",user,\n,text, speaker,\n2,Noted,agent\nTotal: 2\n',
        'time,role,content\n2026-03-02,assistant,Noted\n2026-03-01,user,"Email me,\nnot ""phone"""\n',
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(text):
    assert told(text.encode()) == ['human: Email me,\nnot "phone"', "agent: Noted"]


def test_rows_go_to_their_conversations_and_a_blank_id_continues_the_one_above():
    conversations = read(b"Ticket ID,role,text\n1,user,a\n2,user,b\n,assistant,c\n1.0,assistant,d\n")
    texts = {chat.title: [message.text for message in chat.messages] for chat in conversations}
    assert texts == {"1: a": ["a", "d"], "2: b": ["b", "c"]}


@pytest.mark.parametrize("column", ["conversation_uuid", "Interaction ID", "Chat Title", "id"])
def test_conversations_are_told_apart_under_other_headers(column):
    conversations = read(f"{column},role,text\nx,user,a\nx,assistant,b\ny,user,c\n".encode())
    assert [len(chat.messages) for chat in conversations] == [2, 1]


def test_an_id_for_each_message_divides_nothing():
    assert len(read(b"id,role,text\n1,user,a\n2,assistant,b\n")) == 1


def test_a_long_id_names_its_conversation():
    assert read(b"ticket,role,text\nZD-48213,user,a\n")[0].external_id == "ZD-48213"


@pytest.mark.parametrize("role", ["Support", "Support Agent", "Customer Support", "AI Assistant", "ChatGPT"])
def test_a_role_is_known_by_its_last_word(role):
    assert told(f"sender,text\nEnd User,a\n{role},b\n".encode()) == ["human: a", "agent: b"]


@pytest.mark.parametrize(
    "spellings",
    [
        ["2026-03-01T14:30:00Z"],
        ["2026-03-01 15:30 UTC+1"],
        ["2026/03/01 14:30"],
        ["01.03.2026 14:30"],
        ["1/3/26 14:30", "13/3/26 09:00"],
        ["3/1/2026 2:30 PM", "3/13/2026 9:00 AM"],
        ["March 1, 2026 2:30 pm"],
        ["01-Mar-26 14:30"],
        ["46082,6041666667"],
        ["1772375400"],
        ["1772375400000", "N/A"],
        ["March 1, 2026 9:30 AM EST"],
        ["1 March 2026 14:30 UTC"],
    ],
    ids=lambda spellings: spellings[0],
)
def test_dates_are_read_in_any_clear_spelling(spellings):
    [conversation] = read(
        ("role;text;Sent At\n" + "".join(f"user;Hi;{time}\n" for time in spellings)).encode()
    )
    assert conversation.messages[0].written_at.isoformat() == "2026-03-01T14:30:00+00:00"


def test_a_date_and_a_time_may_have_a_column_each():
    [conversation] = read(b"Date,Time,role,text\n2026-03-01,14:30,user,Hi\n")
    assert conversation.messages[0].written_at.isoformat() == "2026-03-01T14:30:00+00:00"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"role,text,date\nuser,Hi,01/03/2026\n", 'Line 2 holds "01/03/2026", which could have the day or'),
        (b"role,text,date\nuser,a,13/03/2026\nuser,b,03/14/2026\n", "Line 3 .* another order"),
        (b"role,text,date\nuser,Hi,1 March 2026 14:30 IST\n", "names a time zone"),
        (b"role,text,date\nuser,Hi,week 9\n", "is not a date"),
        (b'Chats\nrole,text\nuser,"a\nb"\nboss,c\n', 'Line 5 has the unknown role "boss"'),
        (b"role,text\nuser,Hi\n,Hello\n", "Line 3 has no role"),
        (b"role,text\nuser,Hi, you\n", "Line 2 has more cells"),
        (b'role,text\nuser,"Hi\nassistant,Hello\n', "Line 2 has a quotation mark"),
        (b"role,text,body\nuser,a,b\n", "text and body could each hold the message"),
        (b"role,text\nuser,caf\xe9\n", "Line 2 is not UTF-8"),
        (b"user,Hi\nassistant,Hello\n", "columns such as role and content"),
    ],
)
def test_an_unclear_sheet_is_refused_with_the_cause(data, cause):
    with pytest.raises(Invalid, match=cause):
        read(data)
