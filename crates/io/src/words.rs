//! Numbers, cells and lists as messages write them.

/// `15,400`.
pub fn thousands(number: usize) -> String {
    let digits = number.to_string();
    Vec::from_iter(digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy)).join(",")
}

/// `1 user`, `15,400 users`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

/// The first few of `names`, and how many more there are.
pub fn some_of(names: impl IntoIterator<Item = String>) -> String {
    fn first_few(names: &mut dyn Iterator<Item = String>) -> String {
        const SHOWN: usize = 6;
        let shown = Vec::from_iter(names.take(SHOWN)).join(", ");
        match names.count() {
            0 => shown,
            more => format!("{shown} and {} more", thousands(more)),
        }
    }
    first_few(&mut names.into_iter())
}

/// A cell in quotes: shortened, with control characters made visible.
pub(crate) fn quoted(cell: impl AsRef<[u8]>) -> String {
    fn shortened(cell: &[u8]) -> String {
        const SHOWN: usize = 60;
        let text = String::from_utf8_lossy(&cell[..cell.len().min(SHOWN)]);
        format!("{text:?}{}", if cell.len() > SHOWN { "..." } else { "" })
    }
    shortened(cell.as_ref())
}

/// The first few of `names`, in quotes.
pub(crate) fn listed<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> String {
    some_of(names.into_iter().map(|name| quoted(name.as_ref())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_as_people_do() {
        assert_eq!([counted(1, "user"), counted(1_234_567, "user")], ["1 user", "1,234,567 users"]);
        assert_eq!(some_of((1..9).map(|n| n.to_string())), "1, 2, 3, 4, 5, 6 and 2 more");
    }
}
