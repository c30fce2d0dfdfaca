use crate::{measurements, people};
use absentia::{Control, FORMAT_VERSION, ModelFile, matrix, ratings};

fn refusal<M: ModelFile>(bytes: &[u8]) -> String {
    M::from_bytes(bytes).err().expect("a refusal").to_string()
}

fn assert_round_trips<M: ModelFile>(model: &M) {
    let bytes = model.to_bytes().unwrap();
    let json = serde_json::to_string(&M::from_bytes(&bytes).unwrap()).unwrap();
    assert!(serde_json::from_str::<M>(&json).unwrap().to_bytes().unwrap() == bytes);
}

#[test]
fn every_method_survives_the_file_and_json() {
    let (log, table, control) = (people().log, measurements().0, Control::default());
    for &method in ratings::Method::ALL {
        let model =
            ratings::Model::fit(&log, None, &ratings::FitOptions::default().with_method(method), &control).unwrap();
        assert_eq!(model.method(), method);
        assert_round_trips(&model);
    }
    for &method in matrix::Method::ALL {
        let model = matrix::Model::fit(&table, &matrix::FitOptions::default().with_method(method), &control).unwrap();
        assert_eq!(model.method(), method);
        assert_round_trips(&model);
    }
}

#[test]
fn damaged_truncated_foreign_and_newer_files_are_told_apart() {
    let options = matrix::FitOptions::default().with_method(matrix::Method::RowMean);
    let bytes = matrix::Model::fit(&measurements().0, &options, &Control::default()).unwrap().to_bytes().unwrap();
    for at in 12..bytes.len() {
        let mut flipped = bytes.clone();
        flipped[at] ^= 0x10;
        assert!(
            refusal::<matrix::Model>(&flipped).contains("damaged")
                && refusal::<matrix::Model>(&bytes[..at]).contains("cut short")
        );
    }
    let mut newer = bytes.clone();
    newer[8] = FORMAT_VERSION as u8 + 1;
    assert!(refusal::<matrix::Model>(&newer).contains("newer"));
    assert!(refusal::<matrix::Model>(b"user,item,rating\n").contains("not an Absentia model"));
    assert!(refusal::<ratings::Model>(&bytes).contains("this is a matrix model"));
}
