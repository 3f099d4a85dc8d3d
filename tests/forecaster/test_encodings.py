import pytest

from runwire_agents.forecaster.sales.table import open_table


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_a_mark_is_known_by_its_first_letter(tmp_path, encoding):
    text = "ID,日期,销量\n1,2026-01-01,3\n"
    (tmp_path / "plain.csv").write_bytes(text.encode())
    (tmp_path / "wide.csv").write_bytes(text.encode(encoding))
    assert vars(open_table(tmp_path / "wide.csv", None)) == vars(open_table(tmp_path / "plain.csv", None))
