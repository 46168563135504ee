import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

function asRoot(...command: string[]) {
  const [program, ...args] = userInfo().uid === 0 ? command : ["sudo", "--non-interactive", ...command];
  execFileSync(program, args, { stdio: "pipe" });
}

/** Mounts a new disk until the running test ends. `prepare` returns the arguments of `mount` before the folder. */
function mount(prepare: (image: string) => string[]) {
  const parent = mkdtempSync(join(tmpdir(), "trajectory-disk-"));
  const [image, folder] = [join(parent, "image"), join(parent, "mounted")];
  onTestFinished(() => rmSync(parent, { recursive: true }));
  mkdirSync(folder);
  asRoot("mount", ...prepare(image), folder);
  onTestFinished(() => asRoot("umount", folder));
  asRoot("chown", String(userInfo().uid), folder);
  return { image, folder };
}

// With this interval the kernel commits nothing by itself during a test.
const ext4Options = ["-t", "ext4", "-o", "loop,commit=600"];

/** An ext4 file system whose block device is a file. */
export function ext4Disk(megabytes: number) {
  const disk = mount((image) => {
    writeFileSync(image, "");
    truncateSync(image, megabytes * 2 ** 20);
    asRoot("mkfs.ext4", "-q", "-m", "0", "-b", "4096", image);
    return [...ext4Options, image];
  });
  return {
    folder: disk.folder,
    /** Mounts what has reached the block device so far, without all that is only in the file system's cache. */
    afterPowerCut: () =>
      mount((image) => {
        copyFileSync(disk.image, image);
        return [...ext4Options, image];
      }).folder,
  };
}

export const memoryDisk = (megabytes: number) =>
  mount(() => ["-t", "tmpfs", "-o", `size=${megabytes}m`, "tmpfs"]);

export const makeReadOnly = (folder: string) => asRoot("mount", "-o", "remount,ro", folder);

/** Takes all the free space of the disk at `folder`, and returns the function that gives it back. */
export function fillDisk(folder: string) {
  const filler = join(folder, "filler");
  // A refused write can leave room for a smaller one.
  for (const size of [2 ** 20, 4096]) {
    try {
      for (;;) writeFileSync(filler, Buffer.alloc(size), { flag: "a", flush: true });
    } catch (error) {
      if (error.code !== "ENOSPC") throw error;
    }
  }
  return () => rmSync(filler);
}
