"""Technical words that are said otherwise than they are written: "nginx", "kubectl", "k8s"."""

from tts_service.text.normalize.chain import LinkedToken
from tts_service.text.normalize.rules import Match, RuleResult, Split, rule
from tts_service.text.wordlists import glossary

_IN_ANY_CASE = glossary("""
    kubectl = cube control, kubelet = cube let, kubeadm = cube admin, minikube = mini cube,
    kubeconfig = cube config, k8s = kubernetes, k3s = K three S, etcd = et see dee,
    systemd = system D, containerd = container D, sysctl = sis control, ioctl = I O control,
    nginx = engine X, haproxy = H A proxy, traefik = traffic, memcached = mem cash D,
    postgresql = post gress Q L, mysql = my S Q L, nosql = no sequel, sqlite = S Q lite,
    sqlalchemy = S Q L alchemy, mongodb = mongo D B, mariadb = maria D B, graphql = graph Q L,
    numpy = num pie, scipy = sigh pie, sympy = sim pie, mypy = my pie, pypy = pie pie,
    pypi = pie P I, pytest = pie test, pytorch = pie torch, pydantic = pie dantic,
    pyenv = pie env, venv = V env, dotenv = dot env, ipython = I python, cpython = C python,
    jupyter = Jupiter, matplotlib = mat plot lib, scikit = sigh kit, sklearn = S K learn,
    asyncio = A sync I O, fastapi = fast A P I, uvicorn = you vee corn, onnx = onyx,
    nodejs = node J S, nextjs = next J S, vuejs = view J S, jquery = J query, eslint = E S lint,
    jsonl = jason L, oauth = oh auth, oauth2 = oh auth two, recaptcha = re captcha, ldap = L dap,
    sudo = soo doo, chmod = change mod, chown = change own, chroot = change root,
    mkdir = make deer, rmdir = remove deer, rsync = R sync, tmux = T mux, fstab = F S tab,
    xargs = X args, wget = W get, gzip = G zip, ifconfig = I F config, ipconfig = I P config,
    iptables = I P tables, nmap = N map, htop = H top, tcpdump = T C P dump, cmake = C make,
    stdin = standard in, stdout = standard out, stderr = standard error, printf = print F,
    ffmpeg = F F em peg, webp = web P, webm = web M, xcode = X code, vscode = V S code,
    readme = reed me, gitignore = git ignore, esim = E sim, esims = E sims, ebpf = E B P F,
    nvme = N V M E, pcie = P C I E, scsi = scuzzy, gui = gooey, guis = gooeys, cli = C L I,
    api = A P I, apis = A P I's, url = U R L, urls = U R L's, uuid = U U I D, cpu = C P U,
    gpu = G P U, usb = U S B, ipv4 = I P V four, ipv6 = I P V six, i18n = internationalization,
    l10n = localization, a11y = accessibility, wysiwyg = wizzy wig, devops = dev ops,
    openai = open A I, esphome = E S P home, wled = W L E D, wlan = W lan, vlan = V lan,
    sram = S ram, vram = V ram, eeprom = E E prom, qled = Q led, amoled = am oh led,
    ddos = D doss, cname = C name, ieee = I triple E, centos = cent O S, freebsd = free B S D,
    mysqld = my S Q L D, imap = I map, lidar = lie dar, jinja = jin juh, nvenc = N V enk,
    aws = A W S, tsconfig = T S config, psycopg = psycho P G, gunicorn = G unicorn,
    nodemon = node mon, rustc = rust C, pppoe = P P P O E, ipsec = I P sec,
    pyqt = pie cute, pylint = pie lint, pygame = pie game, pyspark = pie spark, pipx = pip X,
    pyproject = pie project, argv = arg V, goroutine = go routine, openssh = open S S H,
    openssl = open S S L, opencv = open C V, openvpn = open V P N, dnsmasq = D N S mask,
    mkfs = make F S, fsck = F S check, iostat = I O stat, nslookup = N S lookup, btrfs = butter F S,
    dmesg = D message, lsof = L S O F, whoami = who am I, uname = you name,
    utf = U T F, sso = S S O, otp = O T P, ide = I D E, dataframe = data frame
""")
_AS_WRITTEN = glossary("""
    PoE = P O E, QoS = Q O S, PaaS = pass, IaaS = I A A S, LaTeX = lay tek, LoRa LoRA = Laura,
    DRAM = D ram, UART = you art, GPIO = G P I O, ESP32 = E S P thirty two, I2C = I squared C,
    ASIC = A sick, OIDC = O I D C, SIEM = sim, RBAC = R back, CIDR = cider, GUID = goo idd,
    XAML = zammel, MIDI = middy, SATA = say ta, Qt = cute, cURL = curl, LLaMA = llama,
    GNU = guh new, RISC = risk, ARM64 = arm sixty four, FIDO2 = fido two, SOC2 = sock two
""")


def reading(word: str) -> str | None:
    return _AS_WRITTEN.get(word) or _IN_ANY_CASE.get(word.lower())


@rule(r"([A-Za-z][A-Za-z\d]+)('s)?")
def term(match: Match, token: LinkedToken) -> RuleResult:
    spoken = reading(match[1])
    if not spoken and len(match[1]) > 5 and match[1].endswith("ctl"):
        spoken = f"{match[1][:-3]} control"
    return spoken and spoken + (match[2] or "")


@rule(r"[A-Za-z]+(?:-[A-Za-z]+)+")
def in_compound(match: Match, token: LinkedToken) -> RuleResult:
    """Reads "nginx-based"."""
    parts = token.text.split("-")
    return Split(parts) if any(map(reading, parts)) else None
