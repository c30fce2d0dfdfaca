//! Reads the output back with an XML parser.

use absentia_report::{Figure, Report, Series, Table};
use proptest::prelude::*;
use roxmltree::{Document, ParsingOptions};

fn parse(markup: &str) -> Document<'_> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    Document::parse_with_options(markup, options).expect("well-formed markup")
}

/// One figure of each kind, with `label` wherever text goes.
fn every_kind(label: &str, values: &[f64]) -> Vec<Figure> {
    let numbers = || values.iter().copied();
    let one = Series::new(label, numbers());
    let other = one.clone().at(numbers().rev()).errors(numbers());
    let series = || [one.clone(), other.clone()];
    let names = vec![label; values.len()];
    let shape = (values.len(), values.len().min(3));
    let figures = [
        Figure::bars(label, names.clone(), series()),
        Figure::lines(label, series()),
        Figure::scatter(label, series()),
        Figure::histogram(label, series()),
        Figure::boxes(label, series()),
        Figure::histogram_over(label, (values.first().copied().unwrap_or(0.0), 1.0), values.len(), series()),
        Figure::signed_map(label, names.clone(), [label; 2], label, |row, _| values[row]).legend([label]),
        Figure::heat_map(label, shape, names, label, |row, _| values[row]),
    ];
    let first = values.first().copied().unwrap_or(f64::NAN);
    let labelled = figures.map(|figure| {
        let figure =
            figure.note(label).caption(label).label_points([(label, first, first)]).x_label(label).y_label(label);
        figure.reference(label, first).annotate(label, first, first)
    });
    labelled.into()
}

#[test]
fn labels_stay_text() {
    let label = r#"<b x="1">'R&D'</b>"#;
    let page = Report::new(label)
        .heading(label)
        .subheading(label)
        .paragraph(label)
        .verdict([label])
        .code(label)
        .list([label])
        .table(&Table::new([label]).row([label]));
    let figures = every_kind(label, &[1.0, 2.0]);
    let html = figures.iter().fold(page, Report::figure).to_html();
    let document = parse(&html);
    assert!(!document.descendants().any(|node| node.has_tag_name("b")));
    for tag in ["title", "h1", "h2", "h3", "p", "pre", "li", "th", "td", "text"] {
        let mut nodes = document.descendants().filter(|node| node.has_tag_name(tag));
        assert!(nodes.any(|node| node.text() == Some(label)), "{tag}");
    }
}

#[test]
fn a_figure_on_a_page_has_a_caption_and_saves_as_itself() {
    use base64::prelude::{BASE64_STANDARD, Engine};
    let figure = Figure::lines("Größe, by day", [Series::new("", [1.0, 2.0])]).caption("It grows.");
    let html = Report::new("").figure(&figure).to_html();
    let document = parse(&html);
    let link = document.descendants().find(|node| node.has_tag_name("a")).unwrap();
    let saved = link.attribute("href").unwrap().strip_prefix("data:image/svg+xml;base64,").unwrap();
    assert_eq!(BASE64_STANDARD.decode(saved).unwrap(), figure.to_svg().into_bytes());
    assert_eq!(
        (link.attribute("download"), link.parent().unwrap().text()),
        (Some("größe-by-day.svg"), Some("It grows. "))
    );
}

#[test]
fn labels_of_one_crowded_point_take_its_sides_and_no_more() {
    let figure = Figure::scatter("", [Series::new("", [0.0, 5.0, 10.0])]).label_points([("ACTB", 2.0, 5.0); 9]);
    assert!((2..=4).contains(&figure.to_svg().matches(">ACTB<").count()));
}

#[test]
fn a_marked_cell_stands_out_on_a_page() {
    let html =
        Report::new("").table(&Table::new(["name", "error"]).rows([["a", "2"], ["b", "1"]]).mark(1, 1)).to_html();
    assert!(html.contains(r#"<td class="number">2</td>"#) && html.contains(r#"<td class="number marked">1</td>"#));
}

#[test]
fn bars_are_as_tall_as_their_values() {
    let series = Series::new("", [1.0, f64::NAN, 4.0]);
    let svg = Figure::bars("", ["a", "b", "c"], [series]).to_svg();
    let document = parse(&svg);
    let bars =
        document.descendants().filter(|node| node.has_tag_name("rect") && node.attribute("fill") != Some("white"));
    let mut heights: Vec<f64> = bars.map(|bar| bar.attribute("height").unwrap().parse().unwrap()).collect();
    heights.sort_by(f64::total_cmp);
    assert_eq!(heights.len(), 2);
    assert!((heights[1] / heights[0] - 4.0).abs() < 0.01);
}

#[test]
fn figures_of_much_data_stay_small() {
    let values: Vec<f64> = (0..50_000).map(|i| f64::from(i).sqrt()).collect();
    for figure in every_kind("sample", &values) {
        assert!(figure.to_svg().len() < 500_000);
    }
}

#[test]
fn tables_align_numbers_to_the_right() {
    let table = Table::new(["name", "error"]).rows([["a|b", "0.5"], ["c", "NA"]]);
    assert_eq!(table.to_text(), "name  error\na|b     0.5\nc        NA\n");
    assert_eq!(table.to_markdown(), "| name | error |\n| --- | ---: |\n| a\\|b | 0.5 |\n| c | NA |\n");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_input_gives_well_formed_svg_with_finite_coordinates(
        label in "(?s).{0,50}",
        values in prop::collection::vec(prop_oneof![prop::num::f64::ANY, -2.0..2.0, Just(1.0)], 0..6),
        log in any::<bool>(),
    ) {
        for figure in every_kind(&label, &values) {
            let svg = if log { figure.log_y() } else { figure }.to_svg();
            for attribute in parse(&svg).descendants().flat_map(|node| node.attributes()) {
                let value = attribute.value();
                prop_assert!(!value.contains("NaN") && !value.contains("inf"), "{value}");
            }
        }
    }
}
