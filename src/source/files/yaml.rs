//! Reads YAML documents, and the items of those that are Lists.

use std::rc::Rc;

use super::{
    dispatch::{Dispatcher, NO_LIST, TypeMeta},
    document::Origin,
    place::FileError,
    tree::{Content, Entry, Node},
    tree_reader::{Items, Reader},
};

pub fn read(text: &Rc<String>, dispatcher: &mut Dispatcher<'_, '_>) -> Result<(), FileError> {
    let file = dispatcher.file.clone();
    let mut reader = Reader::new(&file, text);
    reader.check_tags()?;
    let mut lists = Lists {
        text,
        dispatcher,
        is_list: false,
    };
    while let Some(root) = reader.document(Some(&mut lists))? {
        let fields = match &root.content {
            Content::Null => continue,
            Content::Map(fields) => fields.as_slice(),
            _ => &[],
        };
        let is_named_list = type_of(fields).is_list(root.get("spec").is_some());
        match root.get("items").map(|entry| (&entry.value.content, entry.key_span)) {
            // Items that came by an alias or a merge have not been handed over yet.
            Some((Content::List(items), _)) if !lists.is_list => {
                lists.start(fields);
                items.iter().try_for_each(|item| lists.hand_over(item.clone()))?;
            }
            Some((Content::Null, _)) | None => {}
            Some((_, span)) if is_named_list => return Err(reader.error(span, NO_LIST)),
            Some(_) => {}
        }
        if std::mem::take(&mut lists.is_list) {
            lists.dispatcher.end_list(type_of(fields))?;
        } else if !is_named_list {
            lists.dispatcher.object(&root.to_json(), lists.origin(root))?;
        }
    }
    Ok(())
}

fn type_of(fields: &[Entry]) -> TypeMeta {
    let text_of = |key: &str| match fields
        .iter()
        .find(|entry| entry.key == key)
        .map(|entry| &entry.value.content)
    {
        Some(Content::Text(text)) => text.to_string(),
        _ => String::new(),
    };
    TypeMeta {
        api_version: text_of("apiVersion"),
        kind: text_of("kind"),
    }
}

struct Lists<'r, 'a, 'v> {
    text: &'r Rc<String>,
    dispatcher: &'r mut Dispatcher<'a, 'v>,
    is_list: bool,
}

impl Lists<'_, '_, '_> {
    fn origin(&self, node: Node) -> Origin {
        Origin::Yaml {
            text: self.text.clone(),
            node,
        }
    }
}

impl Items for Lists<'_, '_, '_> {
    fn start(&mut self, fields_so_far: &[Entry]) {
        self.is_list = true;
        self.dispatcher.start_list(type_of(fields_so_far));
    }

    fn hand_over(&mut self, item: Node) -> Result<(), FileError> {
        self.dispatcher.item(&item.to_json(), self.origin(item))
    }
}
