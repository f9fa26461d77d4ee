"""`monge analyze` and `monge predict` as a morphologist uses them."""

import numpy as np
import pandas as pd
import pytest
import trimesh

from monge import Cloud
from monge import analyze as analyze_clouds
from monge.io import load_model, read_cloud, write_cloud
from monge.io.landmarks._files import point_table
from monge.study import _reader, _study
from tests.analysis.synthetic import analyze, monge
from tests.clouds.warp.specimens import NEAR, cut, leaf, potato, radius, tips, tossed

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """Two classes that differ at the second knob; the last specimen is broken."""
    folder, meshes = tmp_path_factory.mktemp("shapes") / "study", {}
    for i in range(10):
        made = potato(0.95 + i / 100, (0.3, 0.6)[i % 2] + i % 3 / 50)
        mesh = tossed(made, i, mirrored=i % 3 == 0)
        name = f"{('low', 'high')[i % 2]}/{i}.ply"
        meshes[name] = cut(mesh, -made.points[:, 0], 0.12) if i == 9 else mesh
        write_cloud(meshes[name], folder / name)
    given = {name: meshes[name].points[tips()] for name in ("low/0.ply", "high/1.ply")}
    marks = folder.parent / "marks.csv"
    point_table(list(given), list("abcd"), np.array(list(given.values()))).to_csv(marks)
    summary = analyze(folder, "--landmarks", marks, "--write-meshes", "--permutations", 99).json
    return meshes, folder.parent / "out", summary


def test_the_warp_leads_and_names_the_broken_specimen(shapes):
    _, _, summary = shapes
    assert (summary["view"], summary["accuracy"]["warp"]) == ("warp", 1)
    assert list(summary["warp"]["broken"]) == ["high/9.ply"]
    assert any("missing from 'high/9.ply'" in warning for warning in summary["warnings"])
    noise = summary["warp"]["repeatability"]
    assert 0 < noise["warp"] < noise["lot"] / 2


def test_small_meshes_are_parsed_once_and_large_ones_give_the_same(tmp_path, monkeypatch):
    for i in range(4):
        write_cloud(tossed(potato(1 + i / 10), i), tmp_path / f"{i}.ply")
    parsed, parse = [], _reader.read_source
    monkeypatch.setattr(_reader, "read_source", lambda p, **k: parsed.append(p) or parse(p, **k))
    held = analyze_clouds(tmp_path).summary
    assert len(parsed) == 4
    monkeypatch.setattr(_study, "_MOST_HELD_MESH_NUMBERS", 100)
    assert analyze_clouds(tmp_path).summary == held
    assert len(parsed) >= 12


def test_a_scanner_that_stretches_is_corrected_for():
    plates = np.arange(8) // 4
    scans = [
        tossed(potato(1 + plate / 4, (0.3, 0.6)[i % 2] + i % 3 / 50), i)
        for i, plate in enumerate(plates)
    ]
    labels = pd.DataFrame({"knob": ["low", "high"] * 4, "scanner": plates})
    ratios = []
    for correct in (False, True):
        summary = analyze_clouds(
            scans, labels=labels, preset="scan", batch="scanner", correct_batch=correct
        ).summary
        shares = {row["term"]: row["share"] for row in summary["variance"]}
        ratios.append(shares["scanner"] / shares["knob"])
    assert (summary["view"], summary["accuracy"]["warp"]) == ("warp", 1)
    assert ratios[1] < ratios[0] / 4


def test_landmarks_reach_every_file_in_its_own_coordinates(shapes):
    meshes, out, summary = shapes
    table = pd.read_csv(out / "landmarks.csv")
    assert list(table.columns) == ["file", "landmark", "x", "y", "z"]
    errors = summary["warp"]["landmarks"]["errors"]
    assert set(errors) == {"low/0.ply", "high/1.ply"}
    for name, mesh in meshes.items():
        found = table.loc[table.file == name, ["x", "y", "z"]].to_numpy()
        gaps = np.linalg.norm(found - mesh.points[tips()], axis=1) / radius(mesh)
        assert gaps[:3].max() < (1e-9 if name in errors else NEAR)
    assert 1e-4 < summary["warp"]["landmarks"]["relative_error"] < 0.03


def test_means_are_closed_meshes_and_the_difference_is_at_the_knob(shapes):
    meshes, out, _ = shapes
    high, low = (trimesh.load(path) for path in sorted(out.glob("generated/barycenter_*.ply")))
    assert high.is_watertight
    assert low.is_watertight
    assert np.linalg.norm(high.vertices - low.vertices, axis=1).argmax() == tips()[1]
    points = pd.read_csv(out / "differences.csv")
    nearest = np.linalg.norm(points[["x", "y", "z"]] - low.vertices[tips()[1]], axis=1).argmin()
    assert points.p_value[nearest] <= 0.05

    posed = trimesh.load(out / "meshes/2.ply", process=False)
    original = trimesh.Trimesh(meshes["low/2.ply"].points, meshes["low/2.ply"].faces)
    assert posed.volume == pytest.approx(original.volume)
    darkest = posed.visual.vertex_colors[:, 2].argmin()
    assert np.linalg.norm(posed.vertices[darkest] - posed.vertices[tips()[1]]) < 0.3 * radius(
        meshes["low/2.ply"]
    )


def test_a_class_whose_scans_lack_faces_is_reported(tmp_path):
    for i in range(8):
        made = potato(0.95 + i / 100)
        write_cloud(Cloud(made.points) if i % 2 else made, tmp_path / f"study/{i % 2}/{i}.ply")
    warnings = analyze(tmp_path / "study", "--no-align", "--points", 50).json["warnings"]
    assert any("given away by whether a scan has faces" in warning for warning in warnings)


def test_predict_carries_landmarks_and_doubts_a_broken_scan(shapes, tmp_path):
    made = potato(1.0, 0.62)
    new = tossed(made, 20, mirrored=True)
    write_cloud(new, tmp_path / "new/whole.ply")
    write_cloud(cut(new, made.points[:, 0], 0.12), tmp_path / "new/stump.ply")
    command = ("predict", shapes[1], tmp_path / "new", "--out", tmp_path / "new.csv", "--json")
    stump, whole = monge(*command).json["predictions"]
    assert (whole["prediction"], whole["unusual"], whole["missing"]) == ("high", False, 0)
    assert stump["unusual"]
    written = pd.read_csv(tmp_path / "new_landmarks.csv")
    found = written[["x", "y", "z"]].to_numpy()[4:]
    np.testing.assert_allclose(found, new.points[tips()], atol=NEAR * radius(new))
    model = load_model(shapes[1] / "model.safetensors")
    np.testing.assert_allclose(model.carry_landmarks([new])[["x", "y", "z"]], found)
    (tmp_path / "new.csv").unlink()
    assert "new_landmarks.csv exists" in monge(*command).error


def test_noise_is_said_to_dominate_among_copies_of_one_shape(tmp_path):
    for seed in range(3):
        rng, mesh = np.random.default_rng(seed), potato()
        points = mesh.points + rng.normal(0, 1e-4, mesh.points.shape)
        write_cloud(
            Cloud(points, faces=rng.permutation(mesh.faces)), tmp_path / f"study/{seed}.ply"
        )
    warnings = analyze(tmp_path / "study").json["warnings"]
    assert any("Sampling noise dominates" in warning for warning in warnings)


def test_outlines_come_from_one_table(tmp_path, rng):
    rows = [
        pd.DataFrame(leaf(0.1 + 0.4 * (i % 2), rng.uniform(0.95, 1.05)), columns=["x", "y"]).assign(
            leaf=f"leaf {i}", lobed=["no", "yes"][i % 2]
        )
        for i in range(8)
    ]
    pd.concat(rows).to_csv(table := tmp_path / "leaves.csv", index=False)
    flags = ("--sample", "leaf", "--target", "lobed")
    summary = analyze(table, *flags, "--preset", "outline", "--write-meshes").json
    assert (summary["view"], summary["accuracy"]["warp"]) == ("warp", 1)
    mean = read_cloud(tmp_path / "out/generated/mean.csv").points
    assert np.ptp(mean, axis=0) == pytest.approx(np.ptp(leaf(0.3), axis=0), rel=0.05)
    assert "--preset outline" in analyze(table, *flags, "--view", "warp").error
