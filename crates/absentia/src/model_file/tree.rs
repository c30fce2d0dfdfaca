//! From a serde type to JSON with named arrays, and back.
//!
//! A [`packed`](absentia_numeric::packed) vector becomes an array that is named after the path of its
//! field, and leaves `{"array": NAME}` in the JSON.

use absentia_numeric::packed::Vector;
use ciborium::Value as Tree;
use safetensors::Dtype;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;

/// One vector of numbers.
pub struct Array {
    pub name: String,
    pub dtype: Dtype,
    /// The numbers, little-endian.
    pub bytes: Vec<u8>,
}

fn cause(ciborium::value::Error::Custom(cause): ciborium::value::Error) -> String {
    cause
}

pub fn split(value: &impl Serialize) -> Result<(Json, Vec<Array>), String> {
    let mut arrays = Vec::new();
    Ok((detach(Tree::serialized(value).map_err(cause)?, "", &mut arrays)?, arrays))
}

/// The reverse of [`split`], from arrays with their names.
pub fn join<T: DeserializeOwned>(json: Json, arrays: Vec<(String, Vector)>) -> Result<T, String> {
    let (names, vectors): (Vec<String>, Vec<Vector>) = arrays.into_iter().unzip();
    let tree = attach(json, "", &names.into_iter().zip(0..).collect())?;
    Vector::offer(vectors, || tree.deserialized()).map_err(cause)
}

/// `value` as another type with the same names for its fields.
pub fn recast<T: DeserializeOwned>(value: impl Serialize) -> Result<T, String> {
    let tree = Tree::serialized(&value);
    drop(value);
    tree.and_then(|tree| tree.deserialized()).map_err(cause)
}

fn within(path: &str, name: &dyn std::fmt::Display) -> String {
    format!("{path}{}{name}", if path.is_empty() { "" } else { "." })
}

fn detach(tree: Tree, path: &str, arrays: &mut Vec<Array>) -> Result<Json, String> {
    match tree {
        Tree::Array(items) => {
            items.into_iter().enumerate().map(|(at, item)| detach(item, &within(path, &at), arrays)).collect()
        }
        Tree::Map(fields) => {
            let mut object = serde_json::Map::new();
            for field in fields {
                match field {
                    (Tree::Text(dtype), Tree::Bytes(bytes)) => {
                        let dtype = serde_json::from_value(dtype.into()).map_err(|cause| cause.to_string())?;
                        arrays.push(Array { name: path.into(), dtype, bytes });
                        return Ok(json!({ "array": path }));
                    }
                    (Tree::Text(name), field) => {
                        object.insert(name.clone(), detach(field, &within(path, &name), arrays)?)
                    }
                    _ => return Err(format!("{path} has a field without a name")),
                };
            }
            Ok(object.into())
        }
        // Left to itself, a tree would shorten a double that single precision can hold.
        Tree::Float(number) if number.is_finite() => Ok(number.into()),
        Tree::Float(_) => Err(format!("{path} is not finite")),
        Tree::Text(text) => Ok(text.into()),
        other => serde_json::to_value(other).map_err(|cause| cause.to_string()),
    }
}

fn attach(json: Json, path: &str, arrays: &BTreeMap<String, u64>) -> Result<Tree, String> {
    if let Some(&position) = arrays.get(path).filter(|_| json == json!({ "array": path })) {
        return Ok(Tree::Map(vec![(Vector::KEY.into(), position.into())]));
    }
    match json {
        Json::Array(items) => {
            let item = |(at, item)| attach(item, &within(path, &at), arrays);
            items.into_iter().enumerate().map(item).collect::<Result<_, _>>().map(Tree::Array)
        }
        Json::Object(fields) => {
            let field =
                |(name, field): (String, _)| Ok((name[..].into(), attach(field, &within(path, &name), arrays)?));
            fields.into_iter().map(field).collect::<Result<_, String>>().map(Tree::Map)
        }
        Json::String(text) => Ok(Tree::Text(text)),
        other => Tree::serialized(&other).map_err(cause),
    }
}
