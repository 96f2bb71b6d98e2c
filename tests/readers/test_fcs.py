import flowio
import numpy as np
import pandas as pd
import pytest

from wherediff.plumbing.checks import InputError
from wherediff.readers import align, check_panels, read_columns, read_table
from wherediff.readers.fcs import write_fcs

EVENTS = np.float32([[100, 2000], [300, 40], [-5, 600]])
SEEN = EVENTS @ np.float32([[1, 0.5], [0.25, 1]])
SPILLOVER = "2,B,A,1,0.25,0.5,1"


@pytest.fixture
def make(tmp_path):
    """Write an FCS file byte by byte, so that it can have any fault."""

    def make(events=EVENTS, detectors=("A", "B"), *, name="x.fcs", slip=0, cut=0, tail=b"", **keywords):
        start, stop = 2000, 2000 + events.nbytes - 1 + slip
        text = {"begindata": start, "enddata": stop, "tot": len(events), "par": len(detectors), "mode": "L"}
        text["byteord"] = "4,3,2,1" if events.dtype.byteorder == ">" else "1,2,3,4"
        text["datatype"] = "F" if events.dtype.kind == "f" else "I"
        for number, detector in enumerate(detectors, 1):
            text |= {
                f"p{number}n": detector,
                f"p{number}b": 8 * events.itemsize,
                f"p{number}r": 1024 if events.dtype.kind == "u" else 2**18,
            }
        segment = "/" + "".join(
            f"${key.upper()}/{value}/" for key, value in (text | keywords).items() if value is not None
        )
        offsets = (58, 57 + len(segment), start, stop, 0, 0)
        head = "FCS3.0    " + "".join(f"{offset:8}" for offset in offsets) + segment
        content = head.ljust(start).encode("latin-1") + events.tobytes() + tail
        (tmp_path / name).write_bytes(content[: len(content) - cut])
        return tmp_path / name

    return make


@pytest.mark.parametrize("slip", [0, 1, -1])
@pytest.mark.parametrize("order", "<>")
def test_an_end_offset_off_by_one_is_ordinary(make, slip, order):
    np.testing.assert_array_equal(read_table(make(EVENTS.astype(order + "f4"), slip=slip), cofactor=0).frame, EVENTS)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"tot": 4}, "declares 4 events"),
        ({"tot": 2}, "declares 2 events"),
        ({"slip": -24}, "declares 3 events"),
        ({"begindata": 1992, "enddata": 2015}, "do not fit"),
        ({"cut": 1}, "cut short"),
        ({"cut": 12}, "cut short"),
        ({"cut": 1950}, "cut short"),
        ({"par": 3}, "damaged"),
        ({"datatype": "I", "p1b": 10, "p2b": 10}, "10-bit"),
        ({"datatype": "A"}, "ASCII"),
        ({"mode": "U"}, "histograms"),
        ({"byteord": "3,4,1,2"}, "byte order"),
        ({"spillover": "2,A,C,1,0.1,0,1"}, "'C' is not the name.*compensate"),
        ({"spillover": "2,A,B,1,1,1,1"}, "spillover.*compensate"),
        ({"spillover": "2,A,B,1,nan,0,1"}, "spillover.*compensate"),
        ({"spillover": "2,A,B,1,0"}, "spillover.*compensate"),
    ],
)
def test_faults_are_named(make, fault, message):
    with pytest.raises(InputError, match=r"x\.fcs.*" + message):
        read_table(make(**fault))


def test_wrong_text_offsets_yield_to_a_header_that_fits(make):
    for offset in (0, None):
        np.testing.assert_array_equal(read_table(make(begindata=offset, enddata=offset), cofactor=0).frame, EVENTS)


@pytest.mark.parametrize("n_events", [2, 3])
def test_several_data_sets_are_refused(make, n_events):
    first, second = make(nextdata=2024), make(EVENTS[:n_events], name="y.fcs")
    first.write_bytes(first.read_bytes() + second.read_bytes())
    with pytest.raises(InputError, match="several data sets"):
        read_table(first)


def test_log_amplification_gain_and_flag_bits_survive_an_empty_keyword(make):
    counts = np.array([[512 + 4096, 10], [0, 1000]], ">u2")
    frame = read_table(make(counts, p1s="", p1e="4,0", p1g=2, p2g=4), cofactor=0).frame
    np.testing.assert_allclose(frame, [[100, 2.5], [1, 250]])


def test_spillover_is_matched_by_detector_with_or_without_a_marker(make):
    path = make(SEEN, spillover=SPILLOVER, p1s="CD3 µ")
    table = read_table(path)
    assert list(table.frame) == read_columns(path) == ["CD3 µ", "B"]
    np.testing.assert_allclose(table.frame, np.arcsinh(EVENTS / 150), rtol=1e-6)
    np.testing.assert_array_equal(read_table(path, cofactor=0, compensate=False).frame, SEEN)


def test_unsigned_counts_go_negative_under_compensation(make):
    frame = read_table(make(np.uint16([[700, 0]]), spillover=SPILLOVER), cofactor=0).frame
    np.testing.assert_allclose(frame, [[800, -400]])


@pytest.mark.parametrize("form", ["Comp-{}", "FJComp-{}", "<{}>", "{} Comp"])
def test_exported_channels_are_not_compensated_twice(make, form):
    renamed = tuple(map(form.format, "AB"))
    for spillover in (SPILLOVER, SPILLOVER.replace("B,A", ",".join(renamed))):
        np.testing.assert_array_equal(read_table(make(EVENTS, renamed, spill=spillover), cofactor=0).frame, EVENTS)
    both = make(
        np.hstack([SEEN, EVENTS]), ("A", "B", *renamed), spill=SPILLOVER, p1s="CD3", p3s="CD3", p2s="CD4", p4s="CD4"
    )
    raw = make(SEEN, name="raw.fcs", spill=SPILLOVER, p1s="CD3", p2s="CD4")
    for options in ({}, {"compensate": False}):
        x, y = align(read_table(path, **options) for path in (both, raw))
        pd.testing.assert_frame_equal(x.frame, y.frame)
        assert (list(x.frame), len(x.left_out)) == (["CD3", "CD4"], 2)


@pytest.mark.parametrize(
    "spillover",
    [f"2,{labels},1,0.25,0.5,1" for labels in ("CD4,CD3", "2,1", "pe_cy5.a,FITC.A", "PE/Cy5,FITC")]
    + ["2,1,0.5,0.25,1"],
)
def test_a_matrix_labelled_otherwise_than_by_detector(make, spillover):
    path = make(SEEN, ("FITC-A", "PE//Cy5-A"), spillover=spillover.replace("/", "//"), p1s="CD3", p2s="CD4")
    np.testing.assert_allclose(read_table(path, cofactor=0).frame, EVENTS)


@pytest.mark.parametrize("spillover", ["", "0", "none", "2,A,B", "2,A,B,,,,", "2,A,B,0,0,0,0"])
def test_a_matrix_with_no_numbers_is_none(make, spillover):
    assert read_table(make(spillover=spillover), cofactor=0).treatment == ""


@pytest.mark.parametrize(
    ("tail", "span", "expected"),
    [
        (f"/$SPILLOVER/{SPILLOVER}/".encode(), None, EVENTS),
        (b"PK\x03\x04/$SPILL/x/", None, SEEN),
        (b"", (58, 200), SEEN),
    ],
)
def test_supplemental_text(make, tail, span, expected):
    start, stop = span or (2024, 2023 + len(tail))
    path = make(SEEN, tail=tail, beginstext=start, endstext=stop)
    np.testing.assert_allclose(read_table(path, cofactor=0).frame, expected)


def test_what_flowcore_has_done_is_not_done_again(make):
    table = read_table(make(spill=SPILLOVER, transformation="custom", p1g=2))
    np.testing.assert_array_equal(table.frame, EVENTS)
    assert "flowCore has transformed" in table.notes[-1]
    linear = make(SEEN, spill=SPILLOVER, transformation="applied")
    np.testing.assert_allclose(read_table(linear).frame, np.arcsinh(EVENTS / 150), rtol=1e-6)
    divided = make(p1g=2, transformation="applied", flowcore_fcspngtransform="linearize-with-PnG-scaling")
    np.testing.assert_array_equal(read_table(divided, cofactor=0).frame, EVENTS)


@pytest.mark.parametrize("order", ["little", "big"])
def test_each_field_has_its_own_type_and_width(make, order):
    row = (70_000).to_bytes(3, order) + np.array(-1.5, "<f8" if order == "little" else ">f8").tobytes()
    keywords = {"byteord": "1,2,3,4" if order == "little" else "4,3,2,1", "p1r": 2**24, "p1b": 24, "p2b": 64}
    path = make(np.frombuffer(row, "u1")[None], p2datatype="D", **keywords)
    np.testing.assert_array_equal(read_table(path, cofactor=0).frame, [[70_000, -1.5]])


def test_scatter_and_shape_stay_linear_under_any_name(make):
    shapes = ("VSSC-A", "Violet SSC-A", "BSC-A", "Pulse Width", "488-FSC1 Area", "SSC-B-H", "FL9-A")
    path = make(np.full((1, 9), 150, "f4"), (*shapes, "FL1-A", "FL2-A"), p7s="VSSC1-A", p8s="FSCN1", p9s="SSC5D")
    np.testing.assert_allclose(read_table(path).frame, [[150] * 7 + [np.arcsinh(1)] * 2])


def test_the_options_of_other_tables_work(make):
    path = make(np.float32([[1, 3, -999], [2, 12, 150]]), ("Time", "cluster", "A"))
    table = read_table(path, text="Cluster", missing="-999", use=["time", "cluster", "A"])
    expected = {"Time": [1.0, 2], "cluster": ["3", "12"], "A": [np.nan, np.arcsinh(1)]}
    pd.testing.assert_frame_equal(table.frame, pd.DataFrame(expected))
    assert check_panels([path], columns=["time"]) == ["Time"]
    assert read_table(path, skip="A").left_out == {"A": "excluded", "Time": "the time of acquisition"}


@pytest.mark.parametrize(
    ("keywords", "cofactor"),
    [
        ({}, 150),
        ({"cyt": "DVSSCIENCES-CYTOF"}, 5),
        ({"p1n": "Nd142Di"}, 5),
        ({"p1n": "FL1 Log"}, 5),
        ({"p1e": "4,0.1024"}, 0.5),
        ({"p1r": 1000, "p2r": 1000}, 1),
        ({"p1r": 4194304, "p2r": 4194303}, 6000),
        ({"p1r": 2**24, "p2r": 2**24, "cyt": "BD Accuri C6"}, 150),
        ({"p1r": 1024, "p2r": 1024, "flowcore_p1rmax": 10000, "flowcore_p2rmax": 10000}, 5),
        # Ranges that are a file's largest values would give two tubes of one instrument two cofactors.
        ({"p1r": 1024, "p2r": 2001}, 150),
        ({"p1r": 3_100_000, "p2r": 3_100_000}, 150),
        ({"p1r": "NA"}, 150),
    ],
)
def test_the_default_cofactor_follows_the_instrument(make, keywords, cofactor):
    table = read_table(make(**keywords))
    np.testing.assert_allclose(table.frame, np.arcsinh(EVENTS / cofactor), rtol=1e-6)
    assert f"arcsinh with cofactor {cofactor}" in table.notes


def test_clocks_counters_and_barcodes_are_left_out_and_scatter_stays_linear(make):
    detectors = ("Time", "Event #", "Pd102Di", "Event_length", "FSC-A", "Nd142Di", "Nd143Di")
    table = read_table(make(np.full((1, 7), 5, "f4"), detectors, p3s="BC1", p6s="CD3", p7s="CD3"))
    assert list(table.left_out) == ["Time", "Event #", "BC1"]
    expected = {"Event_length": 5, "FSC-A": 5, "CD3 (Nd142Di)": np.arcsinh(1), "CD3 (Nd143Di)": np.arcsinh(1)}
    assert table.frame.iloc[0].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("keywords", "option"), [({"cyt": "Helios"}, {"cofactor": 5}), ({"spillover": SPILLOVER}, {"compensate": False})]
)
def test_files_get_one_treatment_or_are_refused(make, keywords, option):
    paths = [make(), make(name="y.fcs", **keywords)]
    with pytest.raises(InputError, match="not be treated alike"):
        align(map(read_table, paths))
    with pytest.raises(InputError, match="not be treated alike"):
        check_panels(paths)
    x, y = align(read_table(path, **option) for path in paths)
    pd.testing.assert_frame_equal(x.frame, y.frame)
    assert check_panels(paths, **option) == ["A", "B"]


@pytest.mark.parametrize("cofactor", [-1, np.nan, "5"])
def test_bad_cofactor(make, cofactor):
    with pytest.raises(InputError, match="cofactor must be"):
        read_table(make(), cofactor=cofactor)


def test_written_files_read_back_under_any_suffix(tmp_path):
    frame = pd.DataFrame(EVENTS, columns=["CD3/CD28", "TCRδ"], dtype=float)
    write_fcs(tmp_path / "plate.B08", frame)
    pd.testing.assert_frame_equal(read_table(tmp_path / "plate.B08", cofactor=0).frame, frame)


@pytest.mark.filterwarnings("ignore:FCS file")
def test_real_files_give_their_declared_events_and_flowios_values(real_data):
    paths = [path for path in real_data.glob("fcs_zoo/*/*") if path.suffix not in ("", ".csv")]
    paths += [*real_data.glob("bodenmiller_bcrxl/*.fcs"), *real_data.glob("aml_cytodx/*.fcs")]
    assert len(paths) == 13 + 16 + 20
    for path in paths:
        if path.name == "Cytek_xP5.fcs":  # flowio cannot read its 24 bits
            table = read_table(path, cofactor=0, use=["TIME", *read_columns(path)])
            assert table.frame.shape == (23_126, 8)
            assert table.frame["TIME"].is_monotonic_increasing
            continue
        oracle = flowio.FlowData(path, ignore_offset_error=True, nextdata_offset=0)
        oracle.text.pop("timestep", None)
        frame = read_table(path).frame
        assert len(frame) == oracle.event_count
        assert np.isfinite(frame).all(axis=None)
        assert list(frame) == read_columns(path)
        expected = oracle.as_array().T
        for _, column in read_table(path, cofactor=0, compensate=False).frame.items():
            assert any(np.allclose(column, channel, rtol=1e-12) for channel in expected), (path, column.name)


def test_awkward_files(real_data):
    def values(name, **options):
        return read_table(real_data / "awkward" / f"{name}.fcs", **options).frame.to_numpy()

    np.testing.assert_allclose(values("log_with_gain", cofactor=0), 100)
    for name in ("ok", "spill_in_supplemental_text", "flowcore_transformed", "flowjo_fjcomp", "flowjo_both"):
        assert values(name).shape == (1000, 2)
        assert abs(np.corrcoef(values(name).T)[0, 1]) < 0.1
    assert values("fcs32_same_type").shape == values("no_begindata").shape == (1000, 2)
    with pytest.raises(InputError, match="several data sets"):
        values("two_wells")
