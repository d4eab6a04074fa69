"""run_unit.py UNIT INSTANCE FOLDER KEY: becomes a unit's command, such as its ExecStart.

It has the unit's variables, working folder and capabilities. FOLDER stands for /var/lib and for /etc.
"""
import os
import re
import shlex
import sys

unit, instance, folder, key = sys.argv[1:]
specifiers = {"%": "%", "i": instance, "S": folder}
with open(unit) as file:
    text = file.read().replace("\\\n", " ").replace("=-/etc/", f"=-{folder}/")
settings = [
    re.sub("%(.)", lambda match: specifiers[match[1]], line).split("=", 1)
    for line in text.splitlines()
    if re.match(r"\w+=", line)
]
last = dict(settings)

for name, value in settings:
    if name == "EnvironmentFile" and os.path.exists(value[1:]):
        with open(value[1:]) as file:
            lines = [line.rstrip("\n").split("=", 1) for line in file if "=" in line]
        os.environ.update((name, " ".join(shlex.split(value))) for name, value in lines)
    elif name == "Environment":
        os.environ.update(word.split("=", 1) for word in shlex.split(value))

command = []
for word in shlex.split(last[key]):
    if re.fullmatch(r"\$\w+", word):
        command += shlex.split(os.environ[word[1:]])
    else:
        command.append(re.sub(r"\$\$|\$\{(\w+)\}", lambda m: os.environ[m[1]] if m[1] else "$", word))

os.makedirs(os.path.join(folder, last["StateDirectory"]), exist_ok=True)
os.chdir(last["WorkingDirectory"])
bounds = "-all," + ",".join(last["CapabilityBoundingSet"].replace("CAP_", "+").lower().split())
os.execvp("setpriv", ["setpriv", "--bounding-set", bounds, "--no-new-privs", *command])
