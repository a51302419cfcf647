from knowledge.models.claims import Claim, Embedding, Publication, Reference, Retirement, SignedRecord
from knowledge.models.deliveries import Delivery, Serving
from knowledge.models.endorsements import Endorsement, Endorsements
from knowledge.models.evidence import Evidence, PurgedQuote, Split
from knowledge.models.gaps import Gap, PurgedWord
from knowledge.models.items import SHELVES, Item, Relation, Tier

__all__ = [
    "SHELVES",
    "Claim",
    "Delivery",
    "Embedding",
    "Endorsement",
    "Endorsements",
    "Evidence",
    "Gap",
    "Item",
    "Publication",
    "PurgedQuote",
    "PurgedWord",
    "Reference",
    "Relation",
    "Retirement",
    "Serving",
    "SignedRecord",
    "Split",
    "Tier",
]
