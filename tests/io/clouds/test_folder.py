from monge.io.clouds._folder import find_clouds


def test_clouds_are_found_and_the_rest_passed_over(tmp_path, save):
    clouds = ["a/deep/x.PLY", "b.txt", "keynote.txt", "note/1.txt", "notes.png"]
    others = [".a.ply", ".git/b.ply", "__MACOSX/c.ply", "~$labels.csv", "README.md", "LICENSE.txt"]
    others += [
        "a/Read me.TXT",
        "scan_notes.txt",
        "a/x.mtl",
        "labels.csv",
        "labels.xlsx",
        "out/mean.ply",
    ]
    for name in others + clouds[::-1]:
        save(name, "")
    found = find_clouds(tmp_path, exclude=[tmp_path / "a/../labels.csv", tmp_path / "out"])
    assert found == [tmp_path / name for name in clouds]


def test_links_are_followed_but_not_in_circles(tmp_path, save):
    save("store/a.ply", "")
    (tmp_path / "study").mkdir()
    (tmp_path / "study/class").symlink_to(tmp_path / "store")
    (tmp_path / "store/back").symlink_to(tmp_path / "study")
    assert find_clouds(tmp_path / "study") == [tmp_path / "study/class/a.ply"]
