//! Choosing a reply's format from the `Accept` header.

use crate::{ApiError, Media, Request, Result, Verb, kinds::Kind};

const FORMATS: [Media; 3] = [Media::Json, Media::Yaml, Media::Protobuf];

#[derive(Clone, Copy)]
pub(super) struct Accepted {
    pub media: Media,
    pub shape: Shape,
    /// The `apiVersion` of a Table or of metadata.
    pub meta_version: &'static str,
}

/// What the client wants in place of the objects themselves.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    Whole,
    Table,
    Metadata,
    MetadataList,
}

/// One entry of the header.
pub(super) struct Range<'a> {
    pub name: &'a str,
    parameters: &'a str,
}

impl<'a> Range<'a> {
    /// The entries of a header, the most wanted first.
    pub fn all(header: &'a str) -> Vec<Range<'a>> {
        let entries = header.split(',').map(|entry| entry.split_once(';').unwrap_or((entry, "")));
        let mut ranges: Vec<_> = entries.map(|(name, parameters)| Range { name: name.trim(), parameters }).collect();
        let quality =
            |range: &Range<'_>| range.parameter("q").map_or(1.0, |quality| quality.parse().unwrap_or(0.0_f32));
        let wildcards = |range: &Range<'_>| range.name.matches('*').count();
        ranges.sort_by(|a, b| quality(b).total_cmp(&quality(a)).then(wildcards(a).cmp(&wildcards(b))));
        ranges
    }

    pub fn parameter(&self, name: &str) -> Option<&'a str> {
        let mut parameters = self.parameters.split(';').filter_map(|parameter| parameter.split_once('='));
        parameters.find(|(candidate, _)| candidate.trim() == name).map(|(_, value)| value.trim())
    }

    pub fn media(&self) -> Option<Media> {
        match self.name {
            "*/*" => Some(Media::Json),
            name => FORMATS.into_iter().find(|media| media.as_str() == name),
        }
    }
}

impl Accepted {
    const JSON: Accepted = Accepted { media: Media::Json, shape: Shape::Whole, meta_version: "" };

    /// Without a kind the request will fail, and JSON will do for that.
    pub fn negotiate(header: &str, request: &Request, kind: Option<&Kind>) -> Result<Accepted> {
        let is_stream = matches!(request.subresource.as_str(), "log" | "exec" | "attach" | "portforward" | "proxy");
        let Some(kind) = kind.filter(|_| !matches!(header, "" | "application/json") && !is_stream) else {
            return Ok(Accepted::JSON);
        };
        let ranges = Range::all(header);
        if let Some(accepted) = ranges.iter().find_map(|range| Accepted::from_range(range, request, kind)) {
            return Ok(accepted);
        }
        let formats = FORMATS.map(Media::as_str).join(", ");
        Err(if kind.is_custom() || ranges.iter().any(|range| range.media().is_some()) {
            ApiError::new(406, "NotAcceptable", format_args!("only the following media types are accepted: {formats}"))
        } else {
            let message = format!("406: Not Acceptable\n\nAvailable representations: {formats}");
            ApiError::new(406, "NotAcceptable", message).with_empty_details()
        })
    }

    fn from_range(range: &Range<'_>, request: &Request, kind: &Kind) -> Option<Accepted> {
        let media = range.media().filter(|media| *media != Media::Yaml || request.verb != Verb::Watch)?;
        if range.parameter("stream").is_some_and(|stream| stream != "watch") {
            return None;
        }
        let (shape, meta_version) = match ["as", "g", "v"].map(|name| range.parameter(name)) {
            [None, None, None] => (Shape::Whole, ""),
            [Some(shape), Some("meta.k8s.io"), Some(version)] => (
                match shape {
                    "Table" => Shape::Table,
                    "PartialObjectMetadata" => Shape::Metadata,
                    "PartialObjectMetadataList" => Shape::MetadataList,
                    _ => return None,
                },
                ["meta.k8s.io/v1", "meta.k8s.io/v1beta1"]
                    .into_iter()
                    .find(|known| known["meta.k8s.io/".len()..] == *version)?,
            ),
            _ => return None,
        };
        let lacks_protobuf = shape == Shape::Table || (shape == Shape::Whole && kind.is_custom());
        (media != Media::Protobuf || !lacks_protobuf).then_some(Accepted { media, shape, meta_version })
    }
}
