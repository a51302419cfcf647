"""Prints what other goals and languages yield, for a person to read: python -m benchmarks.extraction_goals"""

from itertools import islice

from benchmarks.extraction_setup import DATA, chat_for, conversations_in, model_options
from core.speakers import Kind, Speaker
from extraction.pipeline.extract import extract
from extraction.pipeline.shapes import Aim, Turn
from goals.starters import STARTERS

AIRLINE_GOALS = [
    "Keep each customer's lasting preferences, such as seats, cabin, times of day and ways to pay.",
    "Keep the airline's policy rules that the agent states or applies.",
]
# A person and an agent take turns. Each has one lasting rule, one preference and some routine.
DIALOGUES = [
    [
        "Puoi aggiungere il filtro per data alla pagina degli ordini?",
        "Fatto. Ho scritto la query direttamente nel controller.",
        "No, da noi le query vanno sempre nel repository, mai nel controller.",
        "Spostata. Apro la pull request?",
        "Sì, aprila pure. Preferisco che le descrizioni siano brevi, tre righe al massimo.",
        "Aperta.",
        "Perché la build è ancora in coda?",
    ],
    [
        "帮我给订单页面加一个日期筛选。",
        "已完成，查询直接写在控制器里。",
        "不行，我们的查询一律放在仓储层，不要写在控制器里。",
        "已经移过去了。要提交合并请求吗？",
        "提交吧。我喜欢简短的说明，最多三行。",
        "已提交。",
        "为什么构建还在排队？",
    ],
]


def main() -> None:
    parser = model_options(__doc__)
    parser.add_argument("--conversations", type=int, default=3, help="how many of the airline's to read")
    options = parser.parse_args()
    airline = conversations_in(DATA / "traces" / "openai-chat" / "tau-airline-5.jsonl")
    starter = next(iter(STARTERS.values()))
    speakers = (Speaker.HUMAN, Speaker.AGENT)
    cases = [
        (starter, [Turn(n, speakers[n % 2], Kind.TEXT, text) for n, text in enumerate(dialogue)])
        for dialogue in DIALOGUES
    ]
    cases += [
        (goal, turns) for goal in AIRLINE_GOALS for turns in islice(airline.values(), options.conversations)
    ]
    with chat_for(options) as chat:
        for goal, turns in cases:
            extraction = extract(turns, Aim(goal), chat)
            print(f"\n{goal[:60]}… ({len(turns)} messages)", flush=True)
            for finding in extraction.findings:
                print(f"  {finding.confidence:.2f} {finding.title}: {finding.content}")
                print(f"       {finding.speaker}: {finding.quote!r}")
            for dropped in extraction.dropped:
                print(f"  dropped {dropped.quote[:120]!r}: {dropped.reason}")


if __name__ == "__main__":
    main()
