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

/// The file with `from` replaced by `to`, which is as long, and with a checksum to match.
fn forged(bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
    let mut forged = bytes[..bytes.len() - 4].to_vec();
    let at = forged.windows(from.len()).position(|window| window == from.as_bytes()).expect(from);
    forged[at..at + from.len()].copy_from_slice(to.as_bytes());
    let sum = crc32fast::hash(&forged);
    [forged, sum.to_le_bytes().into()].concat()
}

fn factorised() -> Vec<u8> {
    let options = ratings::FitOptions::default().with_method(ratings::Method::Mf).with_rank(3).with_seed(u64::MAX);
    ratings::Model::fit(&people().log, None, &options, &Control::default()).unwrap().to_bytes().unwrap()
}

#[test]
fn any_reader_of_safetensors_finds_the_manifest_and_the_arrays() {
    let bytes = factorised();
    let document = &bytes[12..bytes.len() - 4];
    let header = safetensors::SafeTensors::read_metadata(document).unwrap().1;
    let manifest: serde_json::Value = serde_json::from_str(&header.metadata().as_ref().unwrap()["manifest"]).unwrap();
    assert_eq!((&manifest["family"], &manifest["kind"]), (&"ratings".into(), &"mf".into()));
    assert_eq!((&manifest["version"], &manifest["release"]), (&1.into(), &env!("CARGO_PKG_VERSION").into()));
    let settings = &manifest["model"]["settings"];
    assert_eq!((&settings["rank"], &settings["seed"]), (&3.into(), &u64::MAX.into()));

    let arrays = safetensors::SafeTensors::deserialize(document).unwrap();
    let factors = &manifest["model"]["parameters"]["mf"]["als"]["sides"]["users"]["factors"];
    let array = arrays.tensor(factors["values"]["array"].as_str().unwrap()).unwrap();
    let cells = people().log.users().len() * factors["width"].as_u64().unwrap() as usize;
    assert_eq!((array.dtype(), array.shape()), (safetensors::Dtype::F32, &[cells][..]));
    assert!(!arrays.names().iter().any(|name| name.contains("users.variances")), "training state was saved");
    assert_eq!(ratings::Model::from_bytes(&bytes).unwrap().settings().unwrap().rank, Some(3));
}

#[test]
fn a_newer_kind_and_a_manifest_that_contradicts_its_arrays_are_refused() {
    let bytes = factorised();
    let changes = [
        (r#"\"version\":1"#, r#"\"version\":7"#, "newer"),
        (r#"\"kind\":\"mf"#, r#"\"kind\":\"xy"#, "newer"),
        (r#""F32""#, r#""U32""#, "damaged"),
        ("log.offsets", "log.offsetz", "damaged"),
        (r#"\"biased\""#, r#"\"biasex\""#, "damaged"),
    ];
    for (from, to, cause) in changes {
        let refusal = refusal::<ratings::Model>(&forged(&bytes, from, to));
        assert!(refusal.contains(cause), "{from}: {refusal}");
    }
}

#[test]
fn a_note_may_look_like_the_name_of_an_array() {
    let options = ratings::FitOptions::default().with_method(ratings::Method::Constant);
    let model = ratings::Model::fit(&people().log, None, &options, &Control::default()).unwrap();
    let bytes = model.with_metadata("array", "parameters.constant.log.indices").to_bytes().unwrap();
    assert!(ratings::Model::from_bytes(&bytes).unwrap().to_bytes().unwrap() == bytes);
}
