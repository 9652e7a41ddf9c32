//! Finds out how much memory this process may use, from the machine, its cgroups and its resource limits.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use nix::unistd::{SysconfVar, sysconf};

/// The budget of a job that is given none.
pub fn default_budget() -> usize {
    static BYTES: LazyLock<usize> = LazyLock::new(|| {
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let resident = installed().into_iter().chain(cgroup_limit(Path::new("/sys/fs/cgroup"), &groups));
        // Address space also holds stacks, the program and what the allocator has only set aside.
        let shares = resident.map(|bytes| bytes / 4 * 3).chain(address_space().map(|bytes| bytes / 4));
        shares.min().unwrap_or(1 << 30)
    });
    *BYTES
}

/// The limit that `ulimit -v` or `ulimit -d` has set, if any.
pub fn address_space() -> Option<usize> {
    let limits = [Resource::RLIMIT_AS, Resource::RLIMIT_DATA].into_iter().flat_map(getrlimit);
    limits.map(|(soft, _)| soft).filter(|soft| *soft != RLIM_INFINITY).min()?.try_into().ok()
}

fn installed() -> Option<usize> {
    let number = |name| usize::try_from(sysconf(name).ok()??).ok();
    number(SysconfVar::_PHYS_PAGES)?.checked_mul(number(SysconfVar::PAGE_SIZE)?)
}

/// The least limit of the process's groups and of those above them. Each line of `groups` is `id:controllers:path`.
fn cgroup_limit(root: &Path, groups: &str) -> Option<usize> {
    let limit = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, files) = match controllers {
            "" => (root.to_owned(), &["memory.max", "memory.high"][..]),
            "memory" => (root.join("memory"), &["memory.limit_in_bytes"][..]),
            _ => return None,
        };
        let folders = Path::new(group.trim_start_matches('/')).ancestors().map(|it| mount.join(it));
        let paths = folders.flat_map(|folder| files.iter().map(move |file| folder.join(file)));
        paths.filter_map(|path| fs::read_to_string(path).ok()?.trim().parse::<usize>().ok()).min()
    };
    groups.lines().filter_map(limit).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_above_the_process_counts() {
        let root = tempfile::tempdir().unwrap();
        let limits = [
            ("jobs/memory.max", "5000"),
            ("jobs/nightly/memory.max", "max"),
            ("other/memory.max", "10"),
            ("memory/memory.limit_in_bytes", "7000"),
        ];
        for (file, limit) in limits {
            fs::create_dir_all(root.path().join(file).parent().unwrap()).unwrap();
            fs::write(root.path().join(file), format!("{limit}\n")).unwrap();
        }
        assert_eq!(cgroup_limit(root.path(), "0::/jobs/nightly\n"), Some(5000));
        assert_eq!(cgroup_limit(root.path(), "3:cpu:/other\n2:memory:/docker/abc\n"), Some(7000));
        assert_eq!(cgroup_limit(root.path(), "0::/\n"), None);
    }
}
