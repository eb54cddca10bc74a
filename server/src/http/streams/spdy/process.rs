//! Exec and attach over SPDY: the client opens a stream for each that it asked for, and one for the status.

use std::collections::BTreeMap;

use super::{Link, framer::Frame};
use crate::{Output, http::streams::status, verbs::Streams};

/// Returns nothing if the client leaves first.
pub(super) async fn serve(link: &mut Link, output: &Output, asked: Streams) -> Option<()> {
    let Streams { stdin, stdout, stderr, tty } = asked;
    let wanted = [("error", true), ("stdin", stdin), ("stdout", stdout), ("stderr", stderr && !tty), ("resize", tty)];
    let mut streams = BTreeMap::new();
    while wanted.iter().any(|(name, is_wanted)| *is_wanted && !streams.contains_key(name)) {
        if let Frame::Open(stream, headers) = link.next().await? {
            streams.insert(wanted.iter().find(|(name, _)| headers.get("streamtype") == *name)?.0, stream);
            link.framer.accept(stream);
        }
    }
    let write = |link: &mut Link, name: &str, data: &[u8]| {
        streams.get(name).into_iter().for_each(|stream| link.framer.write(*stream, data));
    };
    write(link, "stdout", output.stdout.as_bytes());
    write(link, if tty { "stdout" } else { "stderr" }, output.stderr.as_bytes());
    let mut input = streams.get("stdin").copied().filter(|_| output.echoes);
    while input.is_some() {
        if let Frame::Data { stream, data, is_last } = link.next().await?
            && input == Some(stream)
        {
            write(link, "stdout", &data);
            input.take_if(|_| is_last);
        }
    }
    write(link, "error", &status(output.exit_code));
    streams.values().for_each(|stream| link.framer.finish(*stream));
    link.flush().await
}
