//! The systemd user service that starts a home's background process after a reboot.

use std::{
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use subcrew_client::{home::Home, local::nats_program, project::utf8, variables};

use crate::{
    error::{Error, Result},
    terminal,
};

/// What the background process reads when it starts. None holds a secret.
const PASSED_ON: [&str; 6] = [
    "PATH",
    "SUBCREW_CHECKS",
    "SUBCREW_LEASE",
    "SUBCREW_LOG",
    "SUBCREW_NOTIFY",
    "OTEL_EXPORTER_OTLP_ENDPOINT",
];

/// The unit's file, and the link that enables it.
fn paths(home: &Home) -> Result<[PathBuf; 2]> {
    if !cfg!(target_os = "linux") {
        return Err(Error::usage("the service needs Linux with systemd")
            .hint("put `subcrew up` in your login items"));
    }
    let config = variables::text("XDG_CONFIG_HOME").map(PathBuf::from);
    let config = config.or_else(|| Some(env::home_dir()?.join(".config")));
    let config = config.ok_or_else(|| Error::usage("this user has no home folder"))?;
    let id = subcrew_host::project_id(&utf8(home.prepare()?.path())?);
    let (units, name) = (
        config.join("systemd/user"),
        format!("subcrew-{}.service", &id[..8]),
    );
    Ok([
        units.join(&name),
        units.join("default.target.wants").join(name),
    ])
}

/// As one word of a unit.
fn quoted(text: &str) -> String {
    let text = text.replace('\\', r"\\").replace('"', r#"\""#);
    format!("\"{}\"", text.replace('\n', r"\n").replace('%', "%%"))
}

pub fn install(home: &Home) -> Result<()> {
    let [unit, link] = paths(home)?;
    let given = PASSED_ON.map(|name| Some((name, variables::text(name)?)));
    let settings = given.into_iter().flatten().chain([
        ("SUBCREW_HOME", utf8(home.path())?),
        ("SUBCREW_NATS_SERVER", utf8(&nats_program()?)?),
    ]);
    let line = |(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}")));
    let (settings, program) = (String::from_iter(settings.map(line)), env::current_exe()?);
    let program = quoted(&utf8(&program)?);
    // Any command may have started the process already, so the unit does not wait for it.
    let text = format!(
        "[Unit]\nDescription=subcrew's local mode\n\n\
         [Service]\nType=oneshot\nRemainAfterExit=yes\n{settings}\
         ExecStart={program} up\nExecStop={program} down\n\n\
         [Install]\nWantedBy=default.target\n"
    );
    let write = || {
        link.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&unit, text)?;
        let _ = fs::remove_file(&link);
        symlink(&unit, &link)
    };
    write().map_err(Error::file("write", &unit))?;
    let (unit, lingering) = (unit.display(), Path::new("/var/lib/systemd/linger"));
    terminal::say(match lingering.join(variables::login_name()).exists() {
        true => format!("{unit} starts local mode at each boot."),
        false => format!(
            "{unit} starts local mode at your first login after a boot. With `loginctl enable-linger` \
             it starts at the boot, and outlasts your logout."
        ),
    });
    if !Path::new("/run/systemd/system").exists() {
        terminal::warn("systemd is not running here; put `subcrew up` in cron's @reboot instead");
    }
    Ok(())
}

pub fn uninstall(home: &Home) -> Result<()> {
    for path in paths(home)?
        .iter()
        .rev()
        .filter(|it| it.symlink_metadata().is_ok())
    {
        fs::remove_file(path).map_err(Error::file("remove", path))?;
        terminal::say(format!("Removed {}.", path.display()));
    }
    Ok(())
}
