//! `init`: a project's first `subcrew.toml`.

use std::{
    fs::File,
    io::{ErrorKind, Write},
    path::Path,
};

use crate::{
    error::{Error, Result},
    project::{CONFIG_FILE, Repository},
    terminal::{self, Page},
};

pub fn init() -> Result<()> {
    let repository = Repository::here()?;
    let is_project =
        |folder: &Path| folder.join(CONFIG_FILE).exists() || subcrew_config::is_project(folder);
    let root = repository.root()?.join(repository.nearest(is_project)?);
    let path = root.join(CONFIG_FILE);
    let template = subcrew_config::template(&root);
    let written = File::create_new(&path).and_then(|mut f| f.write_all(template.text.as_bytes()));
    let name = path.display();
    let text = match (written, template.check) {
        (Err(error), _) if error.kind() == ErrorKind::AlreadyExists => {
            format!("{name} exists, and is left as it is. `subcrew doctor` checks it.")
        }
        (Err(error), _) => return Err(Error::file("write", &path)(error)),
        (Ok(()), Some(check)) => format!(
            "Wrote {name}, with the check `{check}`{}.\n\
             Next: `subcrew doctor`, then `subcrew run PLAN`.",
            (template.format).map_or(String::new(), |it| format!(" and the formatter `{it}`"))
        ),
        (Ok(()), None) => format!(
            "Wrote {name}. No test command was recognised: set `check` in it.\n\
             Then: `subcrew doctor`, and `subcrew run PLAN`."
        ),
    };
    terminal::print(Page::new().block(0, &text))
}
