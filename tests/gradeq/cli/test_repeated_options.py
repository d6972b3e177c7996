from docs.generate import commands


def test_no_command_drops_a_repeated_option_silently(cli):
    checked = 0
    for name, command in commands().items():
        options = [each for each in command.params if each.param_type_name == "option" and not each.hidden]
        single = [each for each in options if not each.multiple and (not each.is_flag or each.secondary_opts)]
        for option in single[-1:]:
            flag = option.opts[0]
            given = (flag, *option.secondary_opts) if option.is_flag else (flag, "1", f"{flag}=2")
            done = cli(*name.split(), *given, "--help")
            assert (flag in done.stderr, "2 times" in done.stderr) == (True, True), name
            checked += 1
    assert checked > 25


def test_the_last_value_counts_and_the_same_one_twice_drops_nothing(build, cli):
    build.folder(build.episodes("1"))
    same = cli("search", "run", "10", "--json", "--json", "--task", "0", "--task=0")
    other = cli("search", "run", "10", "--json", "--task", "none", "--task=0")
    assert (same.returncode, other.returncode, other.stdout) == (0, 0, same.stdout)
    assert ("2 times" in same.stderr, "2 times" in other.stderr) == (False, True)


def test_opposite_switches_and_two_headings_for_a_column_are_named(build, cli):
    (build.root / "t.csv").write_text("question,a,b\nWhat?,1,2\n")
    run = ("run", "t.csv", "--model", "m", "--dry-run")
    assert "2 times" in cli(*run, "--no-model-time", "--count-model-time").stderr
    assert "two columns as truth" in cli(*run, "--column", "truth=a", "--column", "answer=b").stderr
