#!/usr/bin/env bats
# ./bootstrap with a real dnf, on repositories of empty packages that are laid out as Enterprise
# Linux's are. dnf installs into a folder of the test's, and nothing is built.

load ../cli/helpers

# make_repository NAME PACKAGE...
make_repository() {
    local package
    mkdir "$1"
    for package in "${@:2}"; do
        mv "noarch/$package"-1-1.noarch.rpm "$1"
    done
    createrepo_c --quiet --no-database "$1"
}

make_repositories() {
    local package
    {
        printf 'Name: tools\nVersion: 1\nRelease: 1\nSummary: -\nLicense: MIT\nBuildArch: noarch\n'
        printf '%%description\n'
        for package in gdb jdk epel-release libarchive-devel; do
            printf '%%package -n %s\nSummary: -\n' $package
            [ $package != jdk ] || echo 'Provides: java-devel = 17'
            printf '%%description -n %s\n%%files -n %s\n' $package $package
        done
    } >tools.spec
    rpmbuild --quiet -bb --define "_topdir $PWD/top" --define "_rpmdir $PWD" --dbpath "$PWD/db" tools.spec
    make_repository base gdb jdk
    make_repository extras epel-release
    make_repository builder libarchive-devel
}

# program NAME BODY: puts a script on bootstrap's PATH.
program() {
    printf '#!/bin/bash\n%s\n' "$2" >"bin/$1"
    chmod +x "bin/$1"
}

# repository ID FOLDER ENABLED
repository() {
    printf '[%s]\nname=%s\nbaseurl=file://%s\nenabled=%s\n' "$1" "$1" "$REPOSITORIES/$2" "$3" >"repos/$1.repo"
}

# A system with no apt and no compiler, so that nearly every package is missing.
setup() {
    local name
    common_setup
    need_root
    for name in dnf rpmbuild createrepo_c; do need_command $name; done
    REPOSITORIES=$(made_once make_repositories)
    mkdir bin repos source
    cp "$TESTS/../bootstrap" source
    for name in cat cut dirname grep mkdir rpm sed sort; do ln -s "$(command -v $name)" bin; done
    printf '[main]\nreposdir=%s\nplugins=0\ngpgcheck=0\n' "$PWD/repos" >dnf.conf
    program dnf "PATH='$PATH' exec dnf -c '$PWD/dnf.conf' --installroot '$PWD/root' --releasever 9 \"\$@\""
    program autoreconf 'exit 42' # bootstrap has gone on to build
    echo '%rhel 9' >.rpmmacros
    repository baseos base 1
}

bootstrap() { HOME=$PWD PATH=$PWD/bin source/bootstrap "$@"; }

@test "names the disabled repository that has a package, with the command that enables it" {
    local id
    repository powertools-source base 0
    for id in powertools crb; do
        repository $id builder 0
        run -1 bootstrap
        assert_has "$output" "repository $id has libarchive-devel. Enable it"
        assert_has "${lines[-1]}" "dnf config-manager --set-enabled $id"
        rm repos/$id.repo
    done
}

@test "on RHEL, that command is subscription-manager's" {
    repository codeready-builder-for-rhel-9-x86_64-debug-rpms base 0
    repository codeready-builder-for-rhel-9-x86_64-rpms builder 0
    run -1 bootstrap
    assert_has "${lines[-1]}" "subscription-manager repos --enable codeready-builder-for-rhel-9-x86_64-rpms"
}

@test "on a cloud's RHEL, which has no subscription, it is dnf's" {
    local id
    for id in codeready-builder-for-rhel-9-rhui-rpms rhui-codeready-builder-for-rhel-9-x86_64-rhui-rpms; do
        repository $id builder 0
        run -1 bootstrap
        assert_has "${lines[-1]}" "dnf config-manager --set-enabled $id"
        rm repos/$id.repo
    done
}

@test "installs what is offered, also under another name, and points to EPEL for the test tools" {
    repository crb builder 1
    repository extras extras 1
    run -42 bootstrap check
    assert_has "$output" "+ dnf install -y gdb java-devel libarchive-devel"
    assert_has "$(grep 'does not offer' <<<"$output")" " bats "
    assert_has "$output" $'EPEL. To enable it:\n    dnf install epel-release\n'
}

@test "where there is no static elfutils, says where to build the static file" {
    sed -i 's|/libdw\.a|/no-libdw.a|g' source/bootstrap # this machine has one
    run -1 bootstrap static
    assert_has "$output" "Build it on Debian or Ubuntu"
    assert_lacks "$output" "+ dnf"
}
