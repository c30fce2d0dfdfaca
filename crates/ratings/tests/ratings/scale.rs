use absentia_ratings::{Error, Ratings, Scale};

#[test]
fn levels_come_from_the_data() {
    let cases: [(&[f32], &[f64]); 5] = [
        (&[5.0, 1.0, 2.0], &[1.0, 2.0, 3.0, 4.0, 5.0]),
        (&[0.5, 2.0, 1.5], &[0.5, 1.0, 1.5, 2.0]),
        (&[1.0, -1.0], &[-1.0, 1.0]),
        (&[0.1, 0.2, 0.4], &[0.1, 0.2, 0.3, 0.4]),
        (&[0.0, 1.0, 100.0], &[0.0, 1.0, 100.0]),
    ];
    for (values, levels) in cases {
        assert_eq!(Scale::of(values).unwrap().levels(), levels);
    }
    let stars = Scale::of(&[0.5, 1.0, 5.0]).unwrap();
    assert_eq!((stars.levels()[stars.high_level()], stars.nearest(3.3), stars.nearest(9.0)), (4.0, 3.5, 5.0));
}

#[test]
fn a_continuous_scale_is_grouped_evenly_around_a_pile() {
    let spread: Vec<f32> = (0..1000).map(|n| n as f32).collect();
    let scale = Scale::of(&spread).unwrap();
    assert_eq!(scale.counts(spread.iter().copied()), [100; 10]);
    assert_eq!((scale.levels()[0], scale.min(), scale.max(), scale.nearest(7.25)), (49.5, 0.0, 999.0, 7.25));
    let piled = [spread, vec![50.0; 3000]].concat();
    let scale = Scale::of(&piled).unwrap();
    assert_eq!((scale.levels().len(), scale.levels()[scale.level(50.0)]), (10, 50.0));
}

fn cycling(values: &[f64], count: usize) -> Ratings {
    Ratings::from_triples((0..count).map(|n| (n.to_string(), "item", values[n % values.len()]))).unwrap()
}

#[test]
fn a_survey_may_show_values_that_nobody_volunteers() {
    let stars = [1.0, 2.0, 3.0, 4.0, 5.0];
    for logged in [&[5.0][..], &[4.0, 5.0], &stars] {
        let (log, survey) = cycling(logged, 200).with_survey(&cycling(&stars, 40)).unwrap();
        assert_eq!((log.scale().levels(), survey.answers().len()), (&stars[..], 40));
    }
}

#[test]
fn a_survey_on_another_scale_or_with_other_ids_is_refused() {
    let stars = cycling(&[1.0, 2.0, 3.0, 4.0, 5.0], 200);
    let tens = cycling(&[1.0, 2.0, 4.0, 7.0, 10.0], 200);
    let halves = cycling(&[1.5, 4.0], 40);
    for (log, answers) in [(&stars, &tens), (&tens, &stars), (&stars, &cycling(&[0.0, 1.0], 9)), (&stars, &halves)] {
        assert!(matches!(log.with_survey(answers), Err(Error::OtherScale { .. })));
    }
}
