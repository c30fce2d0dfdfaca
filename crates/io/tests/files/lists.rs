use absentia_io::{Candidates, Ids, Ratings, read_candidates, read_pairs, read_users};

use crate::{assert_refused, source};

fn log() -> Ratings {
    Ratings::from_triples([("ann", "tea", 1.0), ("Bo Li", "Thin Man, The", 2.0), ("1", "2", 3.0)]).unwrap()
}

fn joined(ids: &Ids) -> String {
    Vec::from_iter(ids.iter()).join("/")
}

fn shown(pairs: &absentia_io::Pairs) -> String {
    Vec::from_iter(pairs.iter().map(|(user, item)| format!("{user}-{item}"))).join("/")
}

#[test]
fn pairs_keep_their_order_and_their_repeats() {
    for (text, expected) in [
        ("user,item\n1,2\nann,tea\n1,2\n", "1-2/ann-tea/1-2"),
        ("Item ID\tUser ID\ntea\tann\n", "ann-tea"),
        ("ann,tea\nBo Li,tea", "ann-tea/Bo Li-tea"),
        ("ann tea\n", "ann-tea"),
        ("1,2,5\n1,3,oops\n1,4,\n", "1-2/1-3/1-4"),
        ("who,what,mark\nann,tea,5\n", "ann-tea"),
        ("taster_id,lot_id\nann,tea\n", "ann-tea"),
        ("new_user,new_item\n1,2\n1,2\n", "new_user-new_item/1-2/1-2"),
        ("Pairs to score\n\nuser,item\nann,tea\n", "ann-tea"),
        ("user,item\n", ""),
        ("", ""),
    ] {
        assert_eq!(shown(&read_pairs(source(text), &Default::default(), Some(&log())).unwrap()), expected, "{text:?}");
    }
    for (text, cause) in [
        ("user\nBo Li\nAl Wu\n", "line 1"),
        ("1\n2\n", "line 1"),
        ("1,2\n1,3\n1", "line 3"),
        ("1\n1,2\n1,3\n", "line 1"),
    ] {
        assert_refused(read_pairs(source(text), &Default::default(), Some(&log())), &[cause]);
    }
}

#[test]
fn lists_of_users() {
    for (text, expected) in [
        ("ann\nBo Li\nann\n", "ann/Bo Li"),
        ("userId\n1\n", "1"),
        ("User ID\nBo Li\n", "Bo Li"),
        ("id\nann\n", "ann"),
        ("nobody\n1\n", "nobody/1"),
        ("Al Wu\nCy Ng\n", "Al Wu/Cy Ng"),
        ("age,user\n30,ann\n", "ann"),
        ("ann tea\n1 2\n", "ann/1"),
    ] {
        assert_eq!(joined(&read_users(source(text), &Default::default(), Some(&log())).unwrap()), expected, "{text:?}");
    }
}

#[test]
fn candidates_are_items_or_pairs() {
    for (text, expected) in [
        ("tea\n2\n", "tea/2"),
        ("Thin Man, The\n", "Thin Man, The"),
        ("item\n\"Thin Man, The\"\ntea\n", "Thin Man, The/tea"),
        ("movieId,title\n2,Jumanji\n", "2"),
        ("tea,green\n2,red\n", "tea/2"),
        ("ann,tea\n1,2\n", "ann-tea/1-2"),
        ("item,user\ntea,ann\n", "ann-tea"),
    ] {
        let found = match read_candidates(source(text), &Default::default(), Some(&log())).unwrap() {
            Candidates::Items(items) => joined(&items),
            Candidates::Pairs(pairs) => shown(&pairs),
        };
        assert_eq!(found, expected, "{text:?}");
    }
}

#[test]
fn a_known_user_called_total_is_not_a_footer() {
    let log = Ratings::from_triples([("ann", "tea", 1.0), ("Total", "tea", 2.0)]).unwrap();
    let pairs = read_pairs(source("ann,tea\nTotal,tea\n"), &Default::default(), Some(&log)).unwrap();
    assert_eq!(shown(&pairs), "ann-tea/Total-tea");
}
