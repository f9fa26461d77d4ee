import pytest

from monge.study._cells.channels import technical_columns


@pytest.mark.parametrize(
    ("name", "stain", "instrument", "technical"),
    [
        ("TIME", "", "LSRII", True),
        ("Cell_length", "", "CyTOF", True),
        ("Event", "", None, True),
        ("Event #", "", None, True),
        ("HDR-T", "", "MACSQuant", True),
        ("BC1(La139)Dd", "BC1", None, True),
        ("Pd104Di", "", None, True),
        ("Y89Di", "CD45_barcode", None, True),
        ("Ir193Di", "", None, True),
        ("Pt195Di", "195Pt_Cisplatin", None, True),
        ("Residual", "", "Helios", True),
        ("CD3(110:114)Dd", "CD3", None, False),
        ("Er166Di", "BCL2", None, False),
        ("Sm154Di", "TIM-3", None, False),
        ("Nd146Di", "DNAM-1", None, False),
        ("Ce140Di", "140Ce_CD14", None, False),
        ("FL2-A", "DNA", "FACSCalibur", False),
        ("FSC-A", "", "LSRII", False),
    ],
)
def test_technical_channels(name, stain, instrument, technical):
    assert technical_columns([name], [stain], instrument) == ({0} if technical else set())
