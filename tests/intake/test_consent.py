SESSIONS = {"sessions.csv": "learner_id,started_at\na,2024-01-02\n"}


def test_an_answer_that_cannot_be_read_is_a_no_and_keeps_its_row(site):
    answers = {"Subscribed": True, "opted in": True, "unsubscribed": False, "ask later": False, "2": False, "": None}
    rows = "".join(f"{number},2024-01-01,{answer}\n" for number, answer in enumerate(answers))
    site.load(SESSIONS | {"learners.csv": "learner_id,signed_up_at,contact_allowed\n" + rows})
    assert site.raw("learners").sort("learner_id")["contact_allowed"].to_list() == list(answers.values())


def test_a_name_enters_the_home_only_where_the_mapping_asks_for_it(site):
    site.load(SESSIONS | {"learners.csv": "learner_id,signed_up_at,display_name\na,2024-01-01,Annika\n"})
    assert not site.holds("Annika")
    site.load(toml='[intake.learners.columns]\ndisplay_name = "display_name"')
    assert site.rows("learners", "display_name") == ["Annika"]
