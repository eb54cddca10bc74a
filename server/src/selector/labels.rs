//! Label selectors, from the text of a query or from an object's `LabelSelector`.

use std::{collections::BTreeSet, fmt, iter::Peekable, str::FromStr};

use crate::{ApiError, Map, Str, Value, error::aggregate, go::quote, validation::names};

/// Requirements on labels, all of which must hold. The default has none, and matches everything.
///
/// ```
/// use kubefake_server::{LabelSelector, value};
///
/// let selector: LabelSelector = "app=web,tier notin (db)".parse().unwrap();
/// assert!(selector.matches(value!({"app": "web"}).map()));
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LabelSelector(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq)]
struct Requirement {
    key: Str,
    operator: Operator,
    /// Sorted.
    values: Vec<Str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Equals,
    NotEquals,
    In,
    NotIn,
    Exists,
    DoesNotExist,
    GreaterThan,
    LessThan,
}

impl LabelSelector {
    /// Reads a `LabelSelector` object. Null selects nothing, so it gives `None`, as does an unknown operator.
    pub fn from_object(selector: &Value) -> Option<LabelSelector> {
        selector.as_map()?;
        let mut all = LabelSelector::from_labels(selector.get("matchLabels").map());
        for expression in selector.get("matchExpressions").items() {
            all.0.push(Requirement::from_object(expression)?);
        }
        Some(all)
    }

    /// Reads a list of `{key, operator, values}`, as a node selector term has, `Gt` and `Lt` included.
    pub fn from_expressions(expressions: &Value) -> Option<LabelSelector> {
        expressions.items().iter().map(Requirement::from_object).collect::<Option<_>>().map(LabelSelector)
    }

    /// Requires each of these labels.
    pub fn from_labels(labels: &Map) -> LabelSelector {
        let equal = |(key, value): &(Str, Value)| Requirement::new(key, Operator::Equals, [value.to_str()]);
        LabelSelector(labels.iter().map(equal).collect())
    }

    /// Whether it has no requirements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether these labels meet every requirement.
    pub fn matches(&self, labels: &Map) -> bool {
        self.0.iter().all(|requirement| requirement.allows(labels.get(&requirement.key).map(Value::str)))
    }

    /// The labels that every match must have.
    pub(crate) fn required_labels(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(|requirement| match (requirement.operator, requirement.values.as_slice()) {
            (Operator::Equals | Operator::In, [value]) => Some((requirement.key.as_str(), value.as_str())),
            _ => None,
        })
    }
}

impl Requirement {
    fn new(key: &str, operator: Operator, values: impl IntoIterator<Item = Str>) -> Requirement {
        let values = values.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
        Requirement { key: key.into(), operator, values }
    }

    fn from_object(expression: &Value) -> Option<Requirement> {
        let operator = match expression.get("operator").str() {
            "In" => Operator::In,
            "NotIn" => Operator::NotIn,
            "Exists" => Operator::Exists,
            "DoesNotExist" => Operator::DoesNotExist,
            "Gt" => Operator::GreaterThan,
            "Lt" => Operator::LessThan,
            _ => return None,
        };
        let values = expression.get("values").items().iter().map(Value::to_str);
        Some(Requirement::new(expression.get("key").str(), operator, values))
    }

    fn allows(&self, label: Option<&str>) -> bool {
        let is_listed =
            || label.is_some_and(|label| self.values.binary_search_by(|value| value.as_str().cmp(label)).is_ok());
        let order = || Some(label?.parse::<i64>().ok()?.cmp(&self.values.first()?.parse().ok()?));
        match self.operator {
            Operator::Equals | Operator::In => is_listed(),
            Operator::NotEquals | Operator::NotIn => !is_listed(),
            Operator::Exists => label.is_some(),
            Operator::DoesNotExist => label.is_none(),
            Operator::GreaterThan => order().is_some_and(|order| order.is_gt()),
            Operator::LessThan => order().is_some_and(|order| order.is_lt()),
        }
    }

    fn faults(&self) -> Vec<String> {
        let is_numeric = matches!(self.operator, Operator::GreaterThan | Operator::LessThan);
        let mut faults = Vec::new();
        for (index, value) in self.values.iter().enumerate() {
            let mut blame =
                |path: String, why: &str| faults.push(format!("{path}: Invalid value: {}: {why}", quote(value)));
            if is_numeric && value.parse::<i64>().is_err() {
                blame(format!("values[{index}]"), "for 'Gt', 'Lt' operators, the value must be an integer");
            }
            if let why @ [_, ..] = names::label_value(value).as_slice() {
                blame(format!("values[{index}][{}]", self.key), &why.join("; "));
            }
        }
        faults
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut requirements: Vec<_> = self.0.iter().collect();
        requirements.sort_by_key(|requirement| &requirement.key);
        let texts = requirements.iter().map(|Requirement { key, operator, values }| {
            let values = values.join(",");
            match operator {
                Operator::Equals => format!("{key}={values}"),
                Operator::NotEquals => format!("{key}!={values}"),
                Operator::In => format!("{key} in ({values})"),
                Operator::NotIn => format!("{key} notin ({values})"),
                Operator::Exists => key.to_string(),
                Operator::DoesNotExist => format!("!{key}"),
                Operator::GreaterThan => format!("{key}>{values}"),
                Operator::LessThan => format!("{key}<{values}"),
            }
        });
        formatter.write_str(&texts.collect::<Vec<_>>().join(","))
    }
}

impl FromStr for LabelSelector {
    type Err = ApiError;

    fn from_str(text: &str) -> Result<LabelSelector, ApiError> {
        Parser(Tokens(text).peekable()).selector().map_err(ApiError::bad_request)
    }
}

const SIGNS: [char; 7] = ['=', '!', '(', ')', ',', '>', '<'];
const SPACES: [char; 4] = [' ', '\t', '\r', '\n'];

/// Signs and words.
struct Tokens<'a>(&'a str);

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        let text = self.0.trim_start_matches(SPACES);
        let length = match text.find(|character| SIGNS.contains(&character) || SPACES.contains(&character)) {
            Some(0) => 1 + usize::from(text.starts_with("==") || text.starts_with("!=")),
            end => end.unwrap_or(text.len()),
        };
        let token;
        (token, self.0) = text.split_at(length);
        (length > 0).then_some(token)
    }
}

fn is_word(token: &str) -> bool {
    !token.is_empty() && !token.starts_with(SIGNS)
}

/// The end of the text reads as an empty token.
struct Parser<'a>(Peekable<Tokens<'a>>);

impl<'a> Parser<'a> {
    fn peek(&mut self) -> &'a str {
        self.0.peek().copied().unwrap_or_default()
    }

    fn take(&mut self) -> &'a str {
        self.0.next().unwrap_or_default()
    }

    fn selector(mut self) -> Result<LabelSelector, String> {
        let mut requirements = Vec::new();
        loop {
            match (self.peek(), requirements.is_empty()) {
                (token, _) if token == "!" || is_word(token) => {}
                ("", true) => break,
                (token, true) => return Err(format!("found '{token}', expected: !, identifier, or 'end of string'")),
                (token, false) => return Err(format!("found '{token}', expected: identifier after ','")),
            }
            requirements.push(self.requirement().map_err(|why| format!("unable to parse requirement: {why}"))?);
            match self.take() {
                "" => break,
                "," => {}
                token => return Err(format!("found '{token}', expected: ',' or 'end of string'")),
            }
        }
        Ok(LabelSelector(requirements))
    }

    fn requirement(&mut self) -> Result<Requirement, String> {
        let is_negated = self.0.next_if_eq(&"!").is_some();
        let key = self.take();
        if !is_word(key) {
            return Err(format!("found '{key}', expected: identifier"));
        }
        if let why @ [_, ..] = names::qualified_name(key).as_slice() {
            return Err(format!("<nil>: Invalid value: {}: {}", quote(key), why.join("; ")));
        }
        if is_negated || matches!(self.peek(), "" | ",") {
            return Ok(Requirement::new(key, if is_negated { Operator::DoesNotExist } else { Operator::Exists }, []));
        }
        let requirement = match self.take() {
            "in" => Requirement::new(key, Operator::In, self.set()?),
            "notin" => Requirement::new(key, Operator::NotIn, self.set()?),
            "=" | "==" => Requirement::new(key, Operator::Equals, [self.value()?]),
            "!=" => Requirement::new(key, Operator::NotEquals, [self.value()?]),
            ">" => Requirement::new(key, Operator::GreaterThan, [self.value()?]),
            "<" => Requirement::new(key, Operator::LessThan, [self.value()?]),
            token => return Err(format!("found '{token}', expected: in, notin, =, ==, !=, gt, lt")),
        };
        let faults = requirement.faults();
        if faults.is_empty() { Ok(requirement) } else { Err(aggregate(&faults)) }
    }

    fn value(&mut self) -> Result<Str, String> {
        match self.peek() {
            "" | "," => Ok(Str::default()),
            token if is_word(token) => Ok(self.take().into()),
            token => Err(format!("found '{token}', expected: identifier")),
        }
    }

    /// A gap between commas or brackets is the empty value.
    fn set(&mut self) -> Result<Vec<Str>, String> {
        if let token = self.take()
            && token != "("
        {
            return Err(format!("found '{token}' expected: '('"));
        }
        let mut values = Vec::new();
        loop {
            let value = self.0.next_if(|token| is_word(token));
            values.push(value.unwrap_or_default().into());
            match self.take() {
                ")" => return Ok(values),
                "," => {}
                token if value.is_some() => return Err(format!("found '{token}', expected: ',' or ')'")),
                token => return Err(format!("found '{token}', expected: ',', ')' or identifier")),
            }
        }
    }
}
