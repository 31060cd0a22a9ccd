from helpers import regraft

UNTIDY = "rule r{Relu( Relu(x) )=>Relu(x)}# why\n"
TIDY = "rule r { Relu(Relu(x)) => Relu(x) }  # why\n"


def test_check_changes_nothing_and_fmt_satisfies_it(tmp_path):
    path = tmp_path / "my rules" / "a.rules"
    path.parent.mkdir()
    path.write_text(UNTIDY)
    (tmp_path / "notes.txt").write_text("not rules")
    assert regraft("fmt", "--check", tmp_path, code=1).stdout == f"{path} is not formatted\n"
    assert path.read_text() == UNTIDY
    regraft("fmt", tmp_path)
    assert path.read_text() == TIDY
    assert regraft("fmt", "--check", path).stdout == ""


def test_standard_input():
    assert regraft("fmt", "-", input=UNTIDY).stdout == TIDY


def test_a_bad_file_is_left_alone_and_the_others_are_formatted(tmp_path):
    bad, good = tmp_path / "bad.rules", tmp_path / "good.rules"
    bad.write_text("rule r{Relu(x")
    good.write_text(UNTIDY)
    errors = regraft("fmt", bad, tmp_path / "missing.rules", good, code=1).stderr
    assert errors.startswith(f"{bad}:1:14: error: expected ')'")
    assert "missing.rules" in errors
    assert (bad.read_text(), good.read_text()) == ("rule r{Relu(x", TIDY)


def test_a_link_stays_a_link(tmp_path):
    real, link = tmp_path / "real.rules", tmp_path / "link.rules"
    real.write_text(UNTIDY)
    link.symlink_to(real)
    regraft("fmt", link)
    assert link.is_symlink()
    assert real.read_text() == TIDY
