from benchmarks import faults_check
from benchmarks.faults_traffic import Model, Record, turns_of
from tests.people import settle


def test_the_fault_scripts_checks_pass_a_sound_project_and_find_each_damage(admin, settings):
    record = Record(acknowledged={f"old-{number}": turns_of(f"old-{number}") for number in range(12)})
    with Model(record, seed=0) as model:
        settings.LLM_BASE_URL, settings.LLM_MODEL, model.seconds = model.url, "scripted", 0
        for name, texts in record.acknowledged.items():
            admin.say(*texts, name=name)
        for goal in ("Rules", "Habits"):
            admin.post(f"goals/{admin.add_goal(goal)}/backfills")
        settle()
    assert faults_check.faults_in(record) == []
    assert faults_check.unnoticed(record) == []
