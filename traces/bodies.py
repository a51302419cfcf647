"""The bodies that bring conversations to the API. Pydantic checks a large one faster than DRF does."""

from datetime import datetime
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, Field, PlainValidator, ValidationError, WithJsonSchema

from core.errors import Invalid, TooLarge
from core.speakers import Kind, Speaker
from traces import limits
from traces.assembly import identified
from traces.cleaning import label
from traces.decoding import decode_message, is_message
from traces.drift import UnknownRecords
from traces.loose import as_time, first
from traces.roles import speaker_named
from traces.shapes import ParsedConversation, ParsedMessage

Body = TypeVar("Body", bound=BaseModel)

COMPLAINTS_SHOWN = 5
ROLE_CHARACTERS_SHOWN = 40


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("should be a string")
    return value


def _filled(text: str) -> str:
    if not text:
        raise ValueError("should not be empty")
    return text


def _time(value: Any) -> datetime | None:
    time = as_time(value)
    if value is not None and not time:
        raise ValueError("should be an RFC 3339 time")
    return time


def _chat_message(value: Any) -> dict[str, Any]:
    expected = "should have the role system, developer, user, assistant or tool"
    if isinstance(value, dict) and "role" in value and not speaker_named(str(value["role"])):
        raise ValueError(f'{expected}, not "{label(str(value["role"]), ROLE_CHARACTERS_SHOWN)}"')
    if not is_message(value):
        raise ValueError(expected)
    if not isinstance(value.get("content"), str | list | dict | None):
        raise ValueError("content should be a string, a list of parts or null")
    return dict(value)


# Pydantic's own strings refuse a lone surrogate, which agents write when they cut text.
Text = Annotated[str, PlainValidator(_text, json_schema_input_type=str)]
Name = Annotated[str, PlainValidator(lambda value: _text(value or ""), json_schema_input_type=str)]
Time = Annotated[
    datetime | None, PlainValidator(_time), WithJsonSchema({"type": "string", "format": "date-time"})
]
ChatMessage = Annotated[dict[str, Any], PlainValidator(_chat_message, json_schema_input_type=dict[str, Any])]
ExternalId = Annotated[str, Field(min_length=1, max_length=limits.EXTERNAL_ID_CHARACTERS)]
ReaderVersion = Annotated[
    int,
    Field(ge=0, lt=2**15, description="Of Gleanwell's own readers. A later one corrects stored messages."),
]


class Chat(BaseModel):
    live: ClassVar[bool] = True

    external_id: ExternalId
    title: Text = ""
    messages: list[ChatMessage] = Field(
        min_length=1,
        max_length=limits.MESSAGES_A_REQUEST,
        fail_fast=True,
        description="OpenAI chat messages: `{role, content}`, and optionally an `id` and an RFC 3339 `written_at`.",
    )

    def parsed(self) -> list[ParsedConversation]:
        messages = []
        for sent in self.messages:
            for message in identified(decode_message(sent), sent):
                message.written_at = as_time(first(sent, "written_at", "timestamp", "created_at"))
                messages.append(message)
            limits.check_message_count(len(messages))
        return [ParsedConversation(self.external_id, "api", messages, self.title)]


class ImportedMessage(BaseModel):
    key: Name = Field("", description="The message's name in its conversation, the same each time.")
    speaker: Speaker
    kind: Kind = Kind.TEXT
    text: Text
    written_at: Time = None
    trace_id: Name = ""
    span_id: Name = ""
    copied_from: Text = Field("", description="In a fork, the `external_id` that it may be a copy from.")

    def parsed(self, reader_version: int) -> ParsedMessage:
        place = self.key, self.written_at, self.trace_id, self.span_id, self.copied_from
        return ParsedMessage(self.speaker, self.text, self.kind, *place, reader_version=reader_version)


class ImportedConversation(BaseModel):
    external_id: Annotated[Text, AfterValidator(_filled)]
    former_id: Text = Field("", description="If a conversation of this id was purged, this one is left out.")
    source: Text = "import"
    title: Text = ""
    messages: list[ImportedMessage] = Field(max_length=limits.MESSAGES_A_REQUEST, fail_fast=True)


class UnknownRecordCount(BaseModel):
    format: Text
    type: Text
    count: int = Field(ge=1, lt=2**53)


class Import(BaseModel):
    conversations: list[ImportedConversation] = Field(
        max_length=limits.CONVERSATIONS_A_REQUEST, fail_fast=True
    )
    live: bool = Field(
        False,
        description="The messages were written just now. Otherwise one with no time waits for a backfill.",
    )
    reader_version: ReaderVersion = 0
    unknown_records: list[UnknownRecordCount] = Field(
        [], max_length=100, description="Records that the sender could not read, for the sources page."
    )

    def unknown(self) -> UnknownRecords:
        unknown = UnknownRecords()
        for sent in self.unknown_records:
            unknown.add(sent.format, sent.type, sent.count)
        return unknown

    def parsed(self) -> list[ParsedConversation]:
        limits.check_message_count(sum(len(sent.messages) for sent in self.conversations))
        return [
            ParsedConversation(
                sent.external_id,
                sent.source,
                [message.parsed(self.reader_version) for message in sent.messages],
                sent.title,
                sent.former_id,
            )
            for sent in self.conversations
        ]


class Keys(BaseModel):
    external_id: Annotated[Text, AfterValidator(_filled)]
    keys: list[Text] = Field(max_length=limits.MESSAGES_A_REQUEST, fail_fast=True)
    reader_version: ReaderVersion = 0


def checked(shape: type[Body], data: Any) -> Body:
    try:
        return shape.model_validate(data)
    except ValidationError as error:
        faults = error.errors(include_input=False)[:COMPLAINTS_SHOWN]
    detail = " ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'The body'}: {fault['msg'].removeprefix('Value error, ')}."
        for fault in faults
    )
    raise (TooLarge if faults[0]["type"] == "too_long" else Invalid)(detail)
