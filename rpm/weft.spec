# Build with: make dist && rpmbuild -tb weft-*.tar.gz
%global units weftd.service 'weftd@*.service' weft-observer.service

Name:           weft
Version:        0.1.0
Release:        1%{?dist}
Summary:        InfiniBand subnet manager and fabric diagnostics
License:        MIT
Source0:        %{name}-%{version}.tar.gz

BuildRequires:  gcc
BuildRequires:  make
BuildRequires:  libcsv-devel
BuildRequires:  opensm-devel
BuildRequires:  pkgconfig(check) >= 0.15
BuildRequires:  pkgconfig(gnutls)
BuildRequires:  pkgconfig(gnutls)
BuildRequires:  pkgconfig(icu-uc)
BuildRequires:  pkgconfig(libmicrohttpd)
BuildRequires:  pkgconfig(jansson) >= 2.11
BuildRequires:  pkgconfig(libevent_core) >= 2.1
BuildRequires:  pkgconfig(libibmad)
BuildRequires:  pkgconfig(libibumad)
BuildRequires:  pkgconfig(libmicrohttpd) >= 0.9.71
BuildRequires:  pkgconfig(libsystemd)
BuildRequires:  pkgconfig(nettle)
BuildRequires:  pkgconfig(sqlite3) >= 3.33
Requires(post): systemd
Recommends:     rdma-core

%description
weftd discovers an InfiniBand fabric, gives out addresses, computes routes
that are free of credit loops on any wiring, and answers the hosts' queries.
It reads OpenSM's configuration files and works as OpenSM's standby or
master.

The weft command has the classic diagnostic tools, and tells what is wrong,
what has changed and what a failure would do.

Installing this package starts nothing.

%package sim
Summary:        Strict InfiniBand fabric simulator
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description sim
weft-sim simulates switches, adapters, cables and their faults for any
unmodified program that uses libibumad. It refuses what hardware would
refuse, and needs no privileges. Use it to try Weft and to rehearse changes.

%prep
%setup -q

%build
%configure --docdir=%{_docdir}/%{name} --with-systemlibdir=%{_prefix}/lib
%make_build

%install
%make_install

# Only the Check programs. The shell tests need OpenSM, ibsim and other tools.
%check
%make_build check TESTS='$(UNIT_TESTS)'

# The devices that are already there were made before the group and its rule.
%post
systemd-sysusers %{_prefix}/lib/sysusers.d/weft.conf || :
if [ -d /run/udev ]; then
    udevadm control --reload || :
    udevadm trigger --subsystem-match=infiniband_mad || :
fi
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
fi

# A master hands over to its standby as it stops. The state folder stays, since it may hold keys.
%preun
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
    systemctl stop %{units} || :
    systemctl disable weftd.service weftd@.service weft-observer.service || :
fi

# A running daemon is restarted on upgrade, which the fabric does not notice.
%postun
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload || :
    [ "$1" = 0 ] || systemctl try-restart %{units} || :
fi

%files
%license LICENSE
%doc %{_docdir}/%{name}
%dir %{_sysconfdir}/weft
%config(noreplace) %{_sysconfdir}/weft/weft.conf
%{_bindir}/weft
%{_sbindir}/weftd
%{_libexecdir}/weft
%{_prefix}/lib/systemd/system/weft*.service
%{_prefix}/lib/sysusers.d/weft.conf
%{_prefix}/lib/udev/rules.d/90-weft.rules
%{_datadir}/weft
%{_datadir}/bash-completion/completions/weft
%{_datadir}/bash-completion/completions/weftd
%{_mandir}/man5/weft*.5*
%{_mandir}/man8/weft*.8*

%files sim
%{_bindir}/weft-sim
%{_libdir}/weft
%{_datadir}/bash-completion/completions/weft-sim
%{_mandir}/man1/weft-sim.1*

%changelog
* Fri Jan 01 2027 Weft maintainers <maintainers@weft.example> - 0.1.0-1
- The first RPM package. CHANGELOG.md lists the changes of each release.
