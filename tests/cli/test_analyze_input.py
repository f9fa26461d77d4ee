"""Folders and tables as people keep them, bad input, and the output folder."""

import numpy as np
import pytest
from PIL import Image

from monge.study._preparation import Preparation
from tests.analysis.synthetic import (
    QUICK,
    analyze,
    monge,
    two_classes,
    write_blobs,
    write_labels,
)

pytestmark = pytest.mark.usefixtures("without_figures")


def contents(folder):
    return {
        path: path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".sqlite"
    }


def spoil(study):
    (study / "empty.csv").write_text("u,v\n")
    (study / "nan.csv").write_text("u,v\n1,2\n3,NaN\n")
    (study / "other.csv").write_text("u,w\n1,2\n3,4\n")
    (study / "torn.npy").write_bytes(b"\x93NUMPY")
    np.save(study / "wide.npy", np.ones((4, 3)))


def test_every_bad_file_is_named_before_the_long_work(study, monkeypatch):
    flags = two_classes(study)
    spoil(study)
    monkeypatch.setattr(Preparation, "fit", lambda *_: pytest.fail("the work began"))
    error = analyze(study, *flags).error
    for cause in (
        "5 files cannot be used (--skip-bad",
        "empty.csv, line 1: the file has no points",
        "nan.csv, line 3: column 'v' holds 'NaN'",
        "other.csv: it lacks 'v' and has 'w'",
        "torn.npy: not a readable",
        "wide.npy: it has 3 dimensions, against 2",
    ):
        assert cause in error
    assert not (study.parent / "out").exists()


@pytest.mark.slow
def test_skip_bad_gives_the_clean_result_and_lists_the_rest(study):
    flags = two_classes(study)
    clean = analyze(study, *flags).json
    spoil(study)
    skipped = analyze(study, *flags, "--skip-bad").json
    assert len(skipped.pop("left_out")["bad_files"]) == 5
    assert skipped.items() <= clean.items()
    assert "torn.npy" in (study.parent / "out/report.html").read_text("utf-8")


@pytest.mark.slow
def test_a_table_as_a_spreadsheet_saves_it_gives_the_clean_result(study):
    clean = analyze(study, *two_classes(study, ("près", "loin"))).json
    rows = [f" S{i:02} ;{('près', 'loin')[i % 2]} " for i in reversed(range(8))]
    text = "\r\n".join(["Specimens of 2024", "", "File;kind", *rows, ";"])
    (study / "labels.csv").write_bytes(text.encode("utf-16"))
    assert analyze(study, "--labels", study / "labels.csv", "--target", "KIND").json == clean


@pytest.mark.slow
def test_an_accent_stored_in_two_ways_is_one_label_and_one_group(study):
    names, spellings = write_blobs(study, [0, 6] * 3), ["\u00e9", "e\u0301"]
    kinds = [spellings[0], "f", spellings[1], "f", spellings[0], "f"]
    table = write_labels(study, file=names, kind=kinds, donor=[*spellings, *"aabb"])
    summary = analyze(study, "--labels", table, "--group", "donor").json
    assert (summary["classes"], summary["validation"]["n_groups"]) == (["f", "\u00e9"], 3)


def test_a_word_among_a_few_measurements_does_not_make_them_classes(study):
    masses = ["#DIV/0!", 980.25, 210.75, 190.5, 150.1]
    table = write_labels(study, file=write_blobs(study, range(5)), mass=masses)
    assert "cannot be regressed, as it holds '#DIV/0!'" in analyze(study, "--labels", table).error


def test_tables_about_the_clouds_and_other_kinds_of_file_are_passed_over(study):
    names = write_blobs(study, [0, 6] * 3)
    write_labels(study, file=names, age=range(6))
    (study / "sites.csv").write_text("name,site\n" + "".join(f"{n[:3]},north\n" for n in names))
    Image.new("L", (4, 4), 9).save(study / "photo.png")
    (study / "README.txt").write_text("notes")
    summary = analyze(study).json
    assert summary["left_out"]["passed_over"] == ["labels.csv", "photo.png", "sites.csv"]
    assert (summary["n_clouds"], summary["warnings"]) == (6, [])


def test_files_in_a_format_with_no_reader_are_named(study):
    for name in ("a.VTK", "b.fcs.gz", "protocol.pdf"):
        (study / name).write_text("data")
    assert "format of 'a.VTK', 'b.fcs.gz' cannot be read" in analyze(study).error
    write_blobs(study, [0, 3, 6])
    (warning,) = analyze(study, "--exclude", "*.gz").json["warnings"]
    assert "format of 'a.VTK' cannot be read" in warning


@pytest.mark.slow
def test_the_label_table_picks_its_kind_among_more_numerous_files(study):
    flags = two_classes(study)
    for i in range(9):
        Image.new("L", (4, 4), 9).save(study / f"s{i:02}.png")
    assert analyze(study, *flags).json["n_scored"] == 8


@pytest.mark.slow
def test_exclude_and_no_folder_labels(study):
    write_blobs(study, range(9), names=[f"{'abc'[i % 3]}/{i}.csv" for i in range(9)])
    assert analyze(study, "--exclude", "c").json["classes"] == ["a", "b"]
    assert analyze(study, "--no-folder-labels").json["task"] is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "flags", "task"),
    [
        ([1, 2, 3, 4, 5, 6] * 3, (), "classify"),
        ([1, 2, 3, 4, 5, 6] * 3, ("--task", "regress"), "regress"),
        ([0, 0.5, 10] * 6, (), "classify"),
        ([20, 25, 31, 40, 44, 58] * 3, (), "regress"),
        ([20, 25, 31, 40, 44, 58] * 3, ("--task", "classify"), "classify"),
        (["01", "02", "03", "05", "08", "13"] * 3, (), "classify"),
    ],
)
def test_codes_are_classes_and_measurements_are_regressed(study, values, flags, task):
    table = write_labels(study, file=write_blobs(study, range(18)), value=values)
    assert analyze(study, "--labels", table, "--folds", 2, *flags).json["task"] == task


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ((), "give --target; the columns are 'file', 'kind'"),
        (("--target", "genus"), "there is no column 'genus'"),
        (("--target", "mass"), "cannot be regressed, as it holds '4.o'"),
        (("--target", "kind", "--task", "regress"), "cannot be regressed, as it holds 'a', 'b'"),
        (("--target", "kind", "--group", "site"), "in the same --group"),
        (("--target", "kind", "--group", "subject"), "--group column is empty for 's07.csv'"),
        (("--target", "kind", "--channels", "w"), "there is no channel 'w'"),
        (("--target", "kind", "--channels", "u", "--align"), "1 dimensions cannot be aligned"),
        (("--target", "kind", "--clusters", 8), "--clusters must be less than"),
        (("--target", "kind", "--exclude", "*.ply"), "matches no further file"),
        (("--target", "kind", "--exclude", "s0[0-5]*"), "needs 3 clouds or more"),
        (("--target", "file", "--reference", "class_barycenters"), "needs classes"),
        (("--preset", "teeth"), "--preset must be 'scan', 'cytometry', 'expression', 'outline'"),
        (("--reference", "mean"), "--reference must be"),
        (("--points", 10**9), "--points must be from 1 to 100,000"),
        (("--epsilon", "nan"), "--epsilon must be finite"),
        (("--seed", "-1"), "--seed must be"),
        (("--seed", "x"), "Invalid value for '--seed'"),
        (("--colour",), "No such option"),
    ],
)
def test_a_bad_request_ends_in_one_line(study, flags, cause):
    table = write_labels(
        study,
        file=write_blobs(study, range(8)),
        kind=["a", "b"] * 4,
        mass=[1.5, 2.5, 3.1, "4.o", 5.2, 6.3, 7.7, 8.1],
        site=["x"] * 8,
        subject=[*"1122334", ""],
    )
    assert cause in analyze(study, "--labels", table, *flags).error


def test_a_folder_with_nothing_to_compare(study):
    assert "is missing" in analyze(study.parent / "absent").error
    assert "holds no meshes" in analyze(study).error
    for i in range(4):
        np.save(study / f"{i}.npy", np.eye(3))
    assert "all the clouds are the same" in analyze(study).error
    assert "give --labels too" in analyze(study, "--target", "kind").error


def test_too_many_files_are_refused_unread(study, monkeypatch):
    monkeypatch.setattr("monge.study._listing.files.MOST_CLOUDS", 10)
    for i in range(11):
        (study / f"{i}.xyz").touch()
    assert "11 clouds, and the limit is 10" in analyze(study).error


def test_clouds_that_would_fill_the_memory_are_refused(study, monkeypatch):
    monkeypatch.setattr("monge.study._specimens._MOST_KEPT_NUMBERS", 100)
    two_classes(study)
    command = "distance", study / "s00.csv", study / "s01.csv"
    assert "limit of 100 coordinates" in monge(*command).error
    assert monge(*command, "--points", 12).status == 0


@pytest.mark.slow
def test_an_embedding_that_would_fill_the_memory_is_refused(study, monkeypatch):
    monkeypatch.setattr("monge.analysis._run._MOST_EMBEDDED_NUMBERS", 100)
    flags = two_classes(study)
    assert "the limit is 100" in analyze(study, *flags).error
    assert analyze(study, *flags, "--reference-points", 6).status == 0


@pytest.mark.slow
@pytest.mark.parametrize("inside", [".", "results"])
def test_earlier_results_inside_the_folder_are_not_taken_for_clouds(study, inside):
    command = ("analyze", study, *two_classes(study), "--json", *QUICK, "--out")
    first = monge(*command, study / inside).json
    assert monge(*command, study / inside).json == first
    assert monge(*command, study / "second").json == first


@pytest.mark.slow
def test_a_rerun_replaces_its_own_files_and_no_others(study):
    out = study.parent / "out"
    assert analyze(study, *two_classes(study)).status == 0
    (out / "generated/mine.csv").write_text("kept")
    assert analyze(study, *two_classes(study, ("a", "b"))).status == 0
    names = sorted(path.name for path in out.glob("generated/barycenter*"))
    assert names == ["barycenter_1_a.csv", "barycenter_2_b.csv"]
    assert (out / "generated/mine.csv").read_text() == "kept"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["predictions.csv", "generated/mean.csv"])
@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_users_file_in_the_way_stops_the_run(study, name, after_a_run):
    out, flags = study.parent / "out", two_classes(study)
    if after_a_run:
        assert analyze(study, *flags).status == 0
    (out / name).parent.mkdir(parents=True, exist_ok=True)
    (out / name).write_text("my notes")
    before = contents(out)
    assert f"holds {name}, which monge did not write" in analyze(study, *flags).error
    assert contents(out) == before


@pytest.mark.slow
def test_a_full_disk_leaves_the_earlier_results_whole(study, monkeypatch):
    flags = two_classes(study)
    assert analyze(study, *flags).status == 0
    before = contents(study.parent / "out")

    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("monge.report._outputs.write_text", full)
    assert "No space left" in analyze(study, *flags, "--seed", 1).error
    assert contents(study.parent / "out") == before
