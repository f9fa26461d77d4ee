import tracemalloc

import flowio
import numpy as np
import pytest

from monge.io import FileFormatError, read_cloud
from monge.io.clouds._formats import read_source

EVENTS = np.array([[1, 2, 3], [400, 500, 600]])
FLOATS = EVENTS.astype("<f4").tobytes()
SPILL = "2,C,A,1,0.25,0.5,1"


def fcs(
    body=FLOATS,
    *,
    version="3.1",
    bits=(32, 32, 32),
    end_error=0,
    header=None,
    raw="",
    **keywords,
):
    """`header` overrides its span of events, `raw` ends TEXT as it is, and None drops a keyword."""
    text = {"PAR": 3, "TOT": 2, "MODE": "L", "DATATYPE": "F", "BYTEORD": "1,2,3,4"}
    for n, (name, width) in enumerate(zip("ABC", bits, strict=True), 1):
        text |= {f"P{n}N": name, f"P{n}B": width, f"P{n}R": 1024, f"P{n}E": "0,0"}
    span = (1000, 999 + len(body) + end_error)
    if version != "2.0":
        text |= {"BEGINDATA": span[0], "ENDDATA": span[1]}
    text = {key: str(value) for key, value in (text | keywords).items() if value is not None}
    segment = "/" + "".join(f"${key}/{value.replace('/', '//')}/" for key, value in text.items())
    offsets = (58, 57 + len(segment + raw), *(header or span), 0, 0)
    head = f"FCS{version}    " + "".join(f"{offset:>8}" for offset in offsets)
    return (head + segment + raw).ljust(1000).encode("latin-1") + body


def tight(**options):
    """A file whose events follow its keywords at once, at byte 1000."""
    return fcs(raw=" " * (999 - int(fcs(**options)[18:26])), **options)


def integers(events, bits, order):
    pairs = (zip(event, bits, strict=True) for event in events.tolist())
    return b"".join(value.to_bytes(width // 8, order) for pair in pairs for value, width in pair)


@pytest.mark.parametrize(
    ("content", "dtype"),
    [
        (fcs(), np.float32),
        (fcs(end_error=1), np.float32),
        (fcs(end_error=-1), np.float32),
        (fcs(header=(0, 0)), np.float32),
        (fcs(version="2.0"), np.float32),
        (fcs(EVENTS.astype(">f4").tobytes(), BYTEORD="4,3,2,1"), np.float32),
        (fcs(EVENTS.astype("<f8").tobytes(), DATATYPE="D", bits=[64] * 3), np.float64),
    ],
    ids=["plain", "end late", "end early", "no header offsets", "2.0", "big-endian", "double"],
)
def test_floats(save, content, dtype):
    cloud = read_cloud(save("a.FCS", content))
    assert cloud.points.tolist() == EVENTS.tolist()
    assert (cloud.points.dtype, cloud.feature_names) == (dtype, ("A", "B", "C"))


@pytest.mark.parametrize(("order", "keyword"), [("little", "1,2,3,4"), ("big", "4,3,2,1")])
@pytest.mark.parametrize("bits", [(16, 16, 16), (24, 24, 24), (16, 32, 24)])
def test_integers_lose_the_bits_above_their_range(save, bits, order, keyword):
    body = integers(EVENTS | 0x8000, bits, order)
    cloud = read_cloud(save("a.fcs", fcs(body, bits=bits, DATATYPE="I", BYTEORD=keyword, P3R=1000)))
    assert cloud.points.tolist() == EVENTS.tolist()


@pytest.mark.parametrize(("scale", "step"), [("4,0", "0.01"), ("4,0,1,0", "0,01")])
def test_amplification_gain_and_time(save, scale, step):
    body = integers(np.array([[0, 10, 100], [512, 30, 300]]), [32] * 3, "little")
    keywords = {"P1E": scale, "P2G": 2, "P3N": "Time", "P3G": 7, "TIMESTEP": step}
    source = read_source(save("a.fcs", fcs(body, DATATYPE="I", **keywords)))
    np.testing.assert_allclose(source.cloud.points, [[1, 5, 1], [100, 15, 3]])
    np.testing.assert_allclose(source.ranges, [10_000, 512, 10.24])


@pytest.mark.parametrize("keyword", [{"SPILLOVER": SPILL}, {"SPILL": "2,3,1,1,0.25,0.5,1"}])
def test_compensation_recovers_the_dyes(save, keyword):
    a, b, c = EVENTS.T
    measured = np.column_stack([a + 0.25 * c, b, c + 0.5 * a])
    path = save("a.fcs", fcs(measured.astype("<f4").tobytes(), **keyword))
    source, raw = read_source(path), read_source(path, compensate=False)
    np.testing.assert_allclose(source.cloud.points, EVENTS, rtol=1e-6)
    np.testing.assert_array_equal(raw.cloud.points, measured)
    assert (source.compensated, raw.compensated) == (True, False)


def test_the_matrix_may_stand_in_supplemental_text(save):
    extra = f"/$SPILLOVER/{SPILL}/$P1N/overruled/".encode()
    cloud = read_cloud(save("a.fcs", fcs(BEGINSTEXT=1024, ENDSTEXT=1023 + len(extra)) + extra))
    np.testing.assert_allclose(cloud.points[:, [2, 0]] @ [[1, 0.25], [0.5, 1]], EVENTS[:, [2, 0]])


@pytest.mark.parametrize("form", ["Comp-{}", "FJComp-{}", "<{}>"])
def test_exported_channels_are_not_compensated_twice(save, form):
    content = fcs(SPILL=SPILL, P1N=form.format("A"), P3N=form.format("C"))
    assert read_cloud(save("a.fcs", content)).points.tolist() == EVENTS.tolist()


HABITS = {
    "empty value": fcs(P2G=None, raw="$P1S//$P2G/1/"),
    "empty values of any keyword": fcs(P3N=None, raw="OP//SRC//$P3N/C/END//"),
    "delimiters not doubled": fcs(DATATYPE=None, raw="$DATE/05/12/$DATATYPE/F/"),
    "padded and small keyword": fcs(DATATYPE=None, raw="    $datatype / F /\0\0"),
    "unneeded keywords without numbers": fcs(P1R="NA", P2E="NA", P3G="NA", NEXTDATA="x"),
    "blank header offsets": fcs(header=("", "")),
    "no count": fcs(version="2.0", TOT=None),
    "not UTF-8": fcs(OP="Müller"),
    "ten bits": fcs(integers(EVENTS, [16] * 3, "little"), DATATYPE="I", bits=[10] * 3),
    "a type for each channel": fcs(
        np.array(list(map(tuple, EVENTS)), "<f4,<u2,<f8").tobytes(),
        version="3.2",
        bits=(32, 16, 64),
        MODE=None,
        P2DATATYPE="I",
        P3DATATYPE="D",
    ),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", HABITS)
def test_habits_of_instruments_pass_in_silence(save, name):
    cloud = read_cloud(save("a.LMD", HABITS[name]))
    assert (cloud.points.tolist(), cloud.feature_names) == (EVENTS.tolist(), ("A", "B", "C"))


@pytest.mark.parametrize(
    ("content", "remark"),
    [
        (fcs(BEGINDATA=100, ENDDATA=123), "offsets disagree"),
        (fcs(header=(100, 123)), "offsets disagree"),
        (tight(BEGINDATA=1046, ENDDATA=1069) + bytes(200), "offsets disagree"),
        (fcs(header=(1000, 1700)), "offsets disagree"),
        (fcs(end_error=-23), "offsets disagree"),
        (fcs(P1E="4,1", P2E="4,0", P2G=3), "floats marked as logarithmic"),
        (fcs(SPILLOVER="2,A,B"), "no numbers"),
        (fcs(SPILLOVER="2,A,B", P1E="4,1"), "no numbers.*logarithmic"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_repairs_are_said_in_one_warning(save, content, remark):
    with pytest.warns(UserWarning, match=remark) as caught:
        cloud = read_cloud(save("a.fcs", content))
    assert (cloud.points.tolist(), len(caught)) == (EVENTS.tolist(), 1)


def test_values_transformed_in_r_stay_as_stored(save):
    with pytest.warns(UserWarning, match="transformed in R"):
        source = read_source(save("a.fcs", fcs(SPILL=SPILL, P2G=2, raw="transformation/custom/")))
    assert source.cloud.points.tolist() == EVENTS.tolist()
    assert (source.transformed, source.compensated) == (True, False)
    assert not read_source(save("a.fcs", fcs(raw="transformation/applied/"))).transformed


def test_the_last_value_need_not_be_closed(save):
    assert read_cloud(save("a.fcs", fcs(raw="$P2G/2 "))).points[:, 1].tolist() == [1, 250]


@pytest.mark.parametrize("name", ["530/30-A", "/x", "x/", "a//b"])
def test_a_name_may_hold_the_delimiter(save, name):
    assert read_cloud(save("a.fcs", fcs(P2N=name))).feature_names == ("A", name, "C")


@pytest.mark.parametrize("limit", ["1,024", "1024,0", "1024,000"])
def test_a_range_may_have_a_comma(save, limit):
    plain, spelled = (fcs(DATATYPE="I", P1E="4,1", P1R=one) for one in ("1024", limit))
    expected = read_cloud(save("a.fcs", plain)).points.tolist()
    assert read_cloud(save("b.fcs", spelled)).points.tolist() == expected


@pytest.mark.parametrize("word", ["Spill", "spillover"])
def test_a_value_may_be_the_word_for_the_matrix(save, word):
    assert read_cloud(save("a.fcs", fcs(P2N=word))).feature_names == ("A", word, "C")
    expected = read_cloud(save("a.fcs", fcs(SPILLOVER=SPILL))).points.tolist()
    assert expected != EVENTS.tolist()
    for raw in (f"SPILL/{SPILL}/TUBE NAME/{word}/$OP/Ann/", f"NOTE/a/b/{word}/{SPILL}/"):
        assert read_cloud(save("a.fcs", fcs(raw=raw))).points.tolist() == expected


def test_a_channel_with_gaps_can_be_left_to_the_caller(save):
    path = save("a.fcs", fcs(np.float32([1, 2, 3, 4, np.nan, 6]).tobytes()))
    source = read_source(path, allow_flaws=True)
    assert source.cloud.points[:, [0, 2]].tolist() == [[1, 3], [4, 6]]
    assert list(source.flaws) == [1]


def test_stains_and_instrument(save):
    source = read_source(save("a.fcs", fcs(P2S="GFP/FITC", CYT="Aria")))
    assert (source.kind, source.stains, source.instrument) == ("fcs", ("", "GFP/FITC", ""), "Aria")


@pytest.mark.parametrize(
    ("keywords", "message"), [({"NEXTDATA": 2000}, "several data sets"), ({"TOT": 1}, "room for")]
)
def test_events_left_unread_are_announced(save, keywords, message):
    with pytest.warns(UserWarning, match=message):
        read_cloud(save("a.fcs", fcs(**keywords)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"a,b\n1,2\n", "does not begin as FCS"),
        (fcs()[:100], "cut short"),
        (fcs()[:-1], "cut short"),
        (fcs(header=(0, 0))[:-5], "cut short"),
        (fcs(TOT=10**13), "no room for its 10,000,000,000,000 events"),
        (fcs(PAR=10**9), "promises 1000000000 channels"),
        (fcs(b"", TOT=0), "no events"),
        (fcs(BEGINDATA=996, ENDDATA=1019), "disagree on where"),
        (fcs(MODE="C"), "histograms"),
        (fcs(BYTEORD="3,4,1,2"), "byte order"),
        (fcs(DATATYPE="I", bits=[10] * 3), r"\[10\] bits"),
        (fcs(DATATYPE="I", P1E="4,1", P1R="NA"), "P1R gives no range"),
        (fcs(end_error=-12) + bytes(100), "no room for its 2 events"),
        (fcs(SPILLOVER="2,A,B,1,1,1,1"), "singular"),
        (fcs(SPILLOVER="2,A,Z,1,0.5,0,1"), "names 'Z'"),
        (fcs(np.float32([1, 2, 3, 4, np.nan, 6]).tobytes()), "point 2 holds NaN .* in 'B'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_faults_name_the_cause(save, content, message):
    with pytest.raises(FileFormatError, match=message):
        read_cloud(save("a.fcs", content))


def test_events_are_not_copied(save):
    body = np.ones((300_000, 3), ">f4").tobytes()
    path = save("a.fcs", fcs(body, TOT=300_000, BYTEORD="4,3,2,1", SPILLOVER=SPILL, P2G=2))
    tracemalloc.start()
    cloud = read_cloud(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(cloud.points[-1], [6 / 7, 0.5, 4 / 7], rtol=1e-6)
    assert peak < 1.2 * (len(body) + 2 * cloud.weights.nbytes)


@pytest.mark.filterwarnings(
    "ignore:Non-standard bit width", "ignore:FCS file .* incorrect data offset"
)
def test_real_files_agree_with_flowio(data):
    paths = sorted(data.glob("cytometry/*/*.fcs"))
    assert len(paths) == 40
    for path in paths:
        peer = flowio.FlowData(path, ignore_offset_error=True)
        if peer.events is None:  # 24 bits
            raw = path.read_bytes()[peer.header["data_start"] : peer.header["data_stop"] + 1]
            peer.events = [int.from_bytes(raw[i : i + 3], "big") for i in range(0, len(raw), 3)]
        expected = peer.as_array()
        cloud = read_cloud(path, compensate=False)
        np.testing.assert_allclose(cloud.points, expected, rtol=1e-6, err_msg=path.name)
        assert list(cloud.feature_names) == peer.pnn_labels
        if "spill" in peer.text:
            spill = np.array(peer.text["spill"].split(",")[5:], float).reshape(4, 4)
            dyes = read_cloud(path).points[:, 6:10]
            np.testing.assert_allclose(dyes @ spill, expected[:, 6:10], rtol=1e-5, atol=1e-3)
