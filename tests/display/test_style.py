import plotly.graph_objects as go
import pytest

from wa_lab.display import style


@pytest.mark.parametrize(("shared_x", "height"), [(False, 418), (True, 362)])
def test_stacked_panels_get_their_heights_in_pixels(shared_x, height):
    figure = style.stacked([200, 50], ["first", "second"], shared_x=shared_x)
    assert (figure.layout.height, figure.layout.xaxis.matches) == (height, "x2" if shared_x else None)
    layout = style.finish(figure, figure.layout.height).layout
    room = layout.height - layout.margin.t - layout.margin.b
    heights = [room * (top - bottom) for bottom, top in (layout.yaxis.domain, layout.yaxis2.domain)]
    assert heights == pytest.approx([200, 50])
    assert [title.text for title in layout.annotations] == ["first", "second"]


def test_marks_wrap_between_parts_and_never_within_one():
    name = "a model · with a dot in its name · and one more of them"
    figure = style.marked(style.finish(go.Figure(), 100), [name, "", "AEPE: proxy"], ["synthetic-steady"])
    assert figure.layout.annotations[0].text.split("<br>") == [name, "AEPE: proxy · synthetic videos"]
    assert figure.layout.height == 134


def test_a_wide_letter_takes_two_places_of_a_short_name():
    assert style.short_names(["模" * 10, "型" * 11]) == {"模" * 10: "模" * 10, "型" * 11: "型型型型型…型型型型"}
