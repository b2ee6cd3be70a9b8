//! Where the fields of a pod spec stand in the object that holds it.

#[derive(Clone, Copy)]
pub struct SpecPath<'a> {
    /// Such as `spec.template.spec`.
    pub path: &'a str,
    /// For a pod that is put together from several parts: a path within its spec, and that within the object.
    pub elsewhere: &'a [(String, String)],
}

impl<'a> From<&'a str> for SpecPath<'a> {
    fn from(path: &'a str) -> Self {
        Self { path, elsewhere: &[] }
    }
}

impl SpecPath<'_> {
    /// The path within the object of a field such as `.tolerations[0].key`.
    pub fn of(self, field: &str) -> String {
        let moved = self
            .elsewhere
            .iter()
            .filter_map(|(own, real)| Some((real.as_str(), field.strip_prefix(own.as_str())?)));
        let (start, rest) = moved.min_by_key(|(_, rest)| rest.len()).unwrap_or((self.path, field));
        format!("{start}{rest}")
    }
}
